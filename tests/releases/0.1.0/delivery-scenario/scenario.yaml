workflow: delivery
description: >-
  Given a tier 1 ticket, when the tasks are done and the tests are green, then the run completes with no person,
  and the phases that it left out are on record as skipped.
requirement: A skipped phase is never reported as passed, and sets no label.
task: Add a --quiet flag to the backup command.
tier: 1
steps:
  - emit: { artifact: tasks.md, text: "Add the flag [ ]\n" }
  - complete: { blocked: has no checkbox }
  - emit: { artifact: tasks.md, text: "- [ ] Add the flag, with its test\n" }
  - complete
  - emit: { path: src/backup.js, text: "export const quiet = true;\n" }
  - emit: { artifact: tasks.md, text: "- [x] Add the flag, with its test\n" }
  - complete
  - command: { name: tests, exit: 0 }
  - complete
  - emit: { artifact: self-review.md, text: "- [x] No findings.\n" }
  - complete
  - emit: { artifact: security-review.md, text: "- [x] No findings.\n" }
  - complete
  - complete
expect:
  status: complete
  phases:
    - skipped: requirements
    - skipped: design
    - skipped: test-planning
    - tasks
    - implementation
    - verification
    - self-review
    - skipped: critic-review
    - security-review
    - sign-off
  labels: [loop:tasks, loop:implementation, loop:verification, loop:review, loop:sign-off, loop:complete]
  events:
    - { event: phase.skipped, phase: requirements, via: tier }
  never:
    - review.requested
    - { event: phase.approved, phase: requirements }
    - { event: phase.approved, phase: critic-review }
