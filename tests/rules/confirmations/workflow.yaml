schema_version: 1
decisions: { fine: [plan] }
phases:
  - { id: intro, advance: auto }
  - id: plan
    advance: auto
    artifacts_out: [plan.md]
    prerequisites: [file_confirmed: [plan.md, fine]]
    on_blocked: { reopen: intro, attempts: 5 }
  - { id: work, ticks: [plan.md] }
