# One of the reviews that workflow.yaml runs as a child.
schema_version: 1
phases:
  - id: security-review
    name: Security review
    role: reviewer
    instructions: prompts/security-review.md
    shell: true
    artifacts_out: [security-review.md]
    advance: auto
    prerequisites:
      - file_has_checkboxes: security-review.md
