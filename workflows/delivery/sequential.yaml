# delivery with a phase for each review, one after another. A review with a finding sends the run back at once.
schema_version: 1
name: delivery
extends: workflow.yaml

tiers:
  1:
    skip: [requirements, design, test-planning, critic-review]

phases:
  - { id: reviews, remove: true }

  - id: self-review
    name: Self review
    before: sign-off
    label: review
    role: reviewer
    instructions: prompts/self-review.md
    shell: true
    artifacts_out: [self-review.md]
    advance: auto
    prerequisites:
      - checkboxes_done: self-review.md
    on_blocked: { reopen: implementation, attempts: 3 }

  - id: critic-review
    name: Critic review
    before: sign-off
    label: review
    role: reviewer
    instructions: prompts/critic-review.md
    shell: true
    artifacts_out: [critic-review.md]
    advance: auto
    prerequisites:
      - checkboxes_done: critic-review.md
    on_blocked: { reopen: implementation, attempts: 3 }

  - id: security-review
    name: Security review
    before: sign-off
    label: review
    role: reviewer
    instructions: prompts/security-review.md
    shell: true
    artifacts_out: [security-review.md]
    advance: auto
    prerequisites:
      - checkboxes_done: security-review.md
    on_blocked: { reopen: implementation, attempts: 3 }
