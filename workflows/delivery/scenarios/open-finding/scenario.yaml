description: >-
  Given an agent review with an open finding, when it is claimed, then the run goes back to implementation,
  and the agent is shown that review.
requirement: A review passes only with at least one box, and none open.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - command: { name: tests, exit: 0 }
  - complete
  - emit: { path: src/backup.js, text: A reviewer's own fix., refused: may write nothing }
  - emit: { artifact: self-review.md, text: "- [x] AC1 is met.\n- [ ] AC2 has no test.\n\nSeen in test/backup.js.\n" }
  - complete: { blocked: AC2 has no test }
expect:
  status: working
  phase: implementation
  artifacts: { self-review.md: absent }
  task_document: { contains: [AC2 has no test., Seen in test/backup.js.] }
  never: [{ event: phase.entered, phase: critic-review }]
