# From a ticket to an approved change.
schema_version: 1
name: delivery
uses: [proof]

default_tier: 3
tiers:
  # A trivial change: a task list, the proof and two agent reviews. No person, unless the proof calls for one.
  1:
    skip: [requirements, design, test-planning]
    auto_approve: [tasks, sign-off]
  # A routine change: all but the design. No person, unless the proof calls for one.
  2:
    skip: [design]
    auto_approve: [requirements, test-planning, tasks, sign-off]
  # A person approves each of the four documents, and then the change.
  3: {}

inputs:
  fresh_context:
    type: boolean
    default: false
    description: Each task is done by an agent of its own, which starts with an empty context.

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
    for_each:
      items: tasks.md
      workflow: task.yaml
      # Once every task is ticked, one agent deals with whatever sent the run back.
      when: { all: [input: fresh_context, not: { checkboxes_done: tasks.md }] }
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

  # The reviews run at the same time, and none can read another. Their open findings go back together.
  - id: reviews
    name: Reviews
    label: review
    parallel:
      self: { workflow: self-review.yaml }
      critic: { workflow: critic-review.yaml, when: { not: { tier: 1 } } }
      security: { workflow: security-review.yaml }
    advance: auto
    prerequisites:
      - checkboxes_done: reviews/
    on_blocked: { reopen: implementation, attempts: 3 }

  - id: sign-off
    name: Sign-off
    role: none
    prerequisites:
      - proof.passes: tests
    review_if: { proof.needs_review: tests }
    on_changes: implementation
    on_blocked: { reopen: implementation, attempts: 3 }
