# From a ticket to an approved change.
schema_version: 1
name: delivery
uses: [proof]

default_tier: 3
tiers:
  # A trivial change: a task list, the proof and two agent reviews. No person, unless the proof calls for one.
  1:
    skip: [requirements, design, test-planning, critic-review]
    auto_approve: [tasks, sign-off]
  # A routine change: all but the design. No person, unless the proof calls for one.
  2:
    skip: [design]
    auto_approve: [requirements, test-planning, tasks, sign-off]
  # A person approves each of the four documents, and then the change.
  3: {}

commands:
  # A project of another language gets the command that its files imply. Its runthrough.yaml can name any other.
  tests: [npm, test]

invariants:
  - { before: implementation, approved: [requirements, design, test-planning, tasks], tiers: [3] }
  - { before: complete, approved: [sign-off], tiers: [3] }

phases:
  - id: requirements
    name: Requirements
    instructions: prompts/requirements.md
    shell: true
    artifacts_out: [requirements.md]
    prerequisites:
      - file_has_sections: [requirements.md, Goal, Acceptance criteria, Out of scope]
      - file_contains: [requirements.md, SHALL]

  - id: design
    name: Design
    instructions: prompts/design.md
    shell: true
    artifacts_out: [design.md]
    prerequisites:
      - file_has_sections: [design.md, Approach, Alternatives, Risks]

  - id: test-planning
    name: Test planning
    instructions: prompts/test-planning.md
    shell: true
    artifacts_out: [testing-plan.md]
    prerequisites:
      - file_has_sections: [testing-plan.md, Tests, Not tested]

  - id: tasks
    name: Tasks
    instructions: prompts/tasks.md
    shell: true
    artifacts_out: [tasks.md]
    prerequisites:
      - file_has_checkboxes: tasks.md

  - id: implementation
    name: Implementation
    instructions: prompts/implementation.md
    writes: ["**"]
    shell: true
    ticks: [tasks.md]
    artifacts_optional: [test-changes.md]
    advance: auto
    prerequisites:
      - checkboxes_done: tasks.md

  - id: verification
    name: Verification
    role: none
    advance: auto
    prerequisites:
      - proof.passes: tests
      - proof.explained: test-changes.md
      - proof.covers: [requirements.md, testing-plan.md]
    review_if: { proof.needs_review: tests }
    on_changes: implementation
    on_blocked: { reopen: implementation, attempts: 3 }

  - id: self-review
    name: Self review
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
    label: review
    role: reviewer
    instructions: prompts/security-review.md
    shell: true
    artifacts_out: [security-review.md]
    advance: auto
    prerequisites:
      - checkboxes_done: security-review.md
    on_blocked: { reopen: implementation, attempts: 3 }

  - id: sign-off
    name: Sign-off
    role: none
    prerequisites:
      - proof.passes: tests
    review_if: { proof.needs_review: tests }
    on_changes: implementation
    on_blocked: { reopen: implementation, attempts: 3 }
