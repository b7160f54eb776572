steps:
  - include: ../_steps/to-judge.yaml
  - command: { name: suite, exit: 0 }
  - remove: { artifact: data.md }
  - advance: { blocked: data.md was deleted }
  - restore
  - advance
  - advance
  - expect: { status: working, phase: report, locked: [data.md], task_document: { contains: Secret rows } }
  - emit: { artifact: report.md, text: Secret findings }
  - complete
  - request_changes: { note: Again. }
expect:
  phases: [propose, build, judge, report, build]
  artifacts: { report.md: absent }
  task_document: { contains: Again., lacks: Secret }
