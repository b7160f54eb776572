steps:
  - include: ../_steps/to-judge.yaml
  - command: { name: suite, exit: 1, output: Secret output }
  - advance: { blocked: Secret output }
  - expect:
      phase: build
      task_document: { contains: [A public promise., It must be so that the command suite succeeds], lacks: Secret }
  - emit: { artifact: data.md, text: Mine., refused: approved and locked }
  - complete
  - call: { tool: complete, blocked: true, returns: It must be so that }
  - expect: { status: halted, task_document: { lacks: Secret } }
  - reopen: { phase: build, note: Once more. }
  - expect: { task_document: { contains: Once more., lacks: Secret } }
  - reopen: { phase: propose }
expect:
  task_document: { contains: [Secret rows, Secret output] }
  artifacts: { execution-log.md: { lacks: Secret } }
