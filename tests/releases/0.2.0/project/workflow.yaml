schema_version: 1
name: kept
uses: [sql]
default_tier: full
tiers:
  full: {}
  short: { skip: [notes] }
decisions:
  term_clarified: [plan]
commands:
  tests: [node, -e, '0']
invariants:
  - { before: complete, approved: [plan] }
phases:
  - id: plan
    artifacts_out: [plan.md]
    artifacts_optional: [parts/, secret.md]
    private: [secret.md]
    on_blocked: { reopen: plan, attempts: 1 }
    prerequisites:
      - file_has_checkboxes: plan.md
  - id: notes
    artifacts_out: [notes.md]
    skippable: true
  - id: build
    writes: [src/**]
    ticks: [plan.md]
    prerequisites:
      - command_succeeds: tests
      - checkboxes_done: plan.md
