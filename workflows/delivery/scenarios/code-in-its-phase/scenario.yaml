description: >-
  Given an agent that is eager to write code, when it tries in a phase of planning or review, then the guard refuses,
  and its claim of the implementation is blocked until each task is ticked.
requirement: Only the implementation changes the project, and it finishes every task.
tier: 2
steps:
  - emit: { path: src/backup.js, text: In the requirements., refused: true }
  - include: ../_steps/claim-requirements.yaml
  - emit: { path: src/backup.js, text: In the testing plan., refused: true }
  - emit: { artifact: testing-plan.md, text: "# Tests\nOne for each criterion.\n# Not tested\nCron.\n" }
  - complete
  - emit: { path: src/backup.js, text: In the task list., refused: true }
  - emit: { artifact: tasks.md, text: "- [ ] Add the flag\n" }
  - complete
  - emit: { path: src/backup.js, text: "export const quiet = true;\n" }
  - complete: { blocked: "open checkbox: Add the flag" }
  - emit: { artifact: tasks.md, text: "- [x] Add the flag\n" }
  - complete
  - command: { name: tests, exit: 0 }
  - complete
  - emit: { in: self, path: src/backup.js, text: A reviewer's own fix., refused: may write nothing }
  - emit: { in: critic, path: src/backup.js, text: The critic's own fix., refused: may write nothing }
  - emit: { in: security, path: src/backup.js, text: A fix for security., refused: may write nothing }
expect:
  status: working
  phase: reviews
