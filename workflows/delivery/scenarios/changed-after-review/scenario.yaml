description: >-
  Given a change that awaits approval, when its code is edited and the tests turn red, then the approval is blocked,
  and the next claim goes back to implementation.
requirement: A person approves only the code that the tests ran on.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - include: ../_steps/verify-and-review.yaml
  - complete
  - edit: { path: src/backup.js, text: "export const quiet = false;\n" }
  - command: { name: tests, exit: 1, output: not ok 1 - prints nothing when quiet }
  - approve: { blocked: src/backup.js has changed }
  - expect: { status: working, phase: sign-off }
  - complete: { blocked: prints nothing when quiet }
expect:
  status: working
  phase: implementation
  never: [run.completed]
