description: >-
  Given a ticket at the default tier, when every document is sound, the tests are green and a person approves,
  then the run goes through every phase once and completes.
requirement: A person approves each of the four documents and the change, and the label follows the run.
task: Add a --quiet flag to the backup command.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - include: ../_steps/verify-and-review.yaml
  - complete
  - expect: { status: awaiting_review, phase: sign-off }
  - comment: { body: LGTM }
expect:
  status: complete
  phases:
    - requirements
    - design
    - test-planning
    - tasks
    - implementation
    - verification
    - reviews
    - sign-off
  labels:
    - loop:requirements
    - loop:design
    - loop:test-planning
    - loop:tasks
    - loop:implementation
    - loop:verification
    - loop:review
    - loop:sign-off
    - loop:complete
  locked:
    - requirements.md
    - design.md
    - testing-plan.md
    - tasks.md
    - reviews/self/self-review.md
    - reviews/critic/critic-review.md
    - reviews/security/security-review.md
  events:
    - { event: run.started, tier: 3 }
    - { event: phase.approved, phase: requirements, auto: false, actor: owner }
    - { event: phase.approved, phase: tasks, auto: false, actor: owner }
    - { event: phase.approved, phase: verification, auto: true }
    - { event: phase.approved, phase: sign-off, auto: false, actor: owner }
    - run.completed
  never: [gate.blocked, phase.skipped, phase.reopened]
