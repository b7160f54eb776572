schema_version: 1
label_prefix: "stage/"
decisions: { risky: [triage], note: [tidy] }
commands: { probe: [probe] }
invariants: [{ before: complete, approved: [audit] }]
phases:
  - { id: triage, advance: auto, skippable: true, artifacts_optional: [triage.md] }
  - { id: threats, advance: auto, when: { decision_exists: risky } }
  - { id: probe, advance: auto, when: { command_succeeds: probe } }
  - { id: tidy, advance: auto_if_empty, artifacts_optional: [tidy.md], writes: [src/**] }
  - { id: audit, skippable: true }
