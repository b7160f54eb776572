# One task of the list. workflow.yaml runs it as a child if the input fresh_context is true.
schema_version: 1
phases:
  - id: implementation
    name: Implementation
    instructions: prompts/task.md
    writes: ["**"]
    shell: true
    artifacts_out: [summary.md]
    advance: auto
