# One of the reviews that workflow.yaml runs as a child.
schema_version: 1
phases:
  - id: critic-review
    name: Critic review
    role: reviewer
    instructions: prompts/critic-review.md
    shell: true
    artifacts_out: [critic-review.md]
    advance: auto
    prerequisites:
      - file_has_checkboxes: critic-review.md
