description: >-
  Given tests that stay red, when verification is claimed, then the run goes back to implementation with their output,
  and the third time it halts until a reviewer steps in.
requirement: Red tests never reach a review, and the agent cannot loop for ever.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - command: { name: tests, exit: 1, output: "not ok 2 - still reports a failure" }
  - complete: { blocked: still reports a failure }
  - expect:
      status: working
      phase: implementation
      task_document: { contains: not ok 2 - still reports a failure }
  - complete
  - complete: { blocked: true }
  - expect: { status: working, phase: implementation }
  - complete
  - complete: { blocked: true }
  - command: { name: tests, exit: 0 }
  - complete: { refused: halted }
expect:
  status: halted
  phase: verification
  events: [{ event: run.halted, attempts: 3 }]
  never: [{ event: phase.entered, phase: reviews }]
