schema_version: 1
commands: { tests: [npm, test] }
phases:
  - { id: spec, artifacts_out: [spec.md] }
  - id: build
    writes: [src/**]
    skippable: true
    prerequisites: [command_succeeds: tests]
    on_blocked: { reopen: spec, attempts: 1 }
  - { id: report, artifacts_out: [report.md] }
