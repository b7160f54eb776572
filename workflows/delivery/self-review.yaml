# One of the reviews that workflow.yaml runs as a child.
schema_version: 1
phases:
  - id: self-review
    name: Self review
    role: reviewer
    instructions: prompts/self-review.md
    shell: true
    artifacts_out: [self-review.md]
    advance: auto
    prerequisites:
      - file_has_checkboxes: self-review.md
