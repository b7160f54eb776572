schema_version: 1
commands: { suite: [npm, test] }
phases:
  - id: propose
    role: tester
    artifacts_out: [promise.md, data.md]
    private: [data.md]
    prerequisites: [checkboxes_done: data.md]
  - { id: build, writes: [src/**], advance: auto, reads: [docs/**] }
  - id: judge
    role: none
    private_to: tester
    advance: auto
    prerequisites: [command_succeeds: suite]
    on_blocked: { reopen: build, attempts: 2 }
  - id: report
    role: tester
    artifacts_out: [report.md]
    private: [report.md]
    on_changes: build
