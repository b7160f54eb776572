description: >-
  Given the input fresh_context, when implementation begins, then each task gets a run of its own, in turn; and when the
  tests send the run back, one agent deals with that.
requirement: A task's box is ticked only when its own run has completed.
tier: 1
inputs: { fresh_context: true }
steps:
  - emit: { artifact: tasks.md, text: "- [ ] Add the flag\n- [ ] Describe it in the help\n" }
  - complete
  - emit: { artifact: tasks.md, text: "- [x] Add the flag\n- [x] Describe it in the help\n", refused: true }
  - expect: { in: 1, task_document: { contains: Add the flag } }
  - emit: { in: 1, path: src/backup.js, text: "export const quiet = true;\n" }
  - complete: { in: 1, blocked: summary.md is missing }
  - emit: { in: 1, artifact: summary.md, text: The flag is in src/backup.js. }
  - complete: { in: 1 }
  - expect: { artifacts: { tasks.md: { contains: ["[x] Add the flag", "[ ] Describe it"] } } }
  - complete: { blocked: true }
  - emit: { in: 2, artifact: summary.md, text: The help names it. }
  - complete: { in: 2 }
  - complete
  - command: { name: tests, exit: 1, output: not ok 1 - prints nothing when quiet }
  - complete: { blocked: prints nothing when quiet }
  - emit: { path: src/backup.js, text: "export const quiet = process.argv.includes('--quiet');\n" }
  - complete
expect:
  status: working
  phases:
    - skipped: requirements
    - skipped: design
    - skipped: test-planning
    - tasks
    - implementation
    - verification
    - implementation
    - verification
