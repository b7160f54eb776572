schema_version: 1
default_tier: full
tiers:
  full: {}
  light: { skip: [plan], auto_approve: [draft, final] }
decisions: { tone: [draft], format: [final] }
commands: { lint: [lint] }
phases:
  - { id: plan, artifacts_out: [plan.md] }
  - { id: draft, artifacts_out: [draft.md] }
  - id: lint
    advance: auto
    artifacts_out: [lint.md]
    prerequisites: [command_succeeds: lint]
    on_blocked: { reopen: plan, attempts: 2 }
  - { id: final, artifacts_out: [final.md], on_changes: plan }
