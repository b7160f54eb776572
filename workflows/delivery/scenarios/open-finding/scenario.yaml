description: >-
  Given two reviews with an open finding each, when the last review ends, then the run goes back to implementation once,
  and the agent is shown both.
requirement: No review can read another, and their findings go back together.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - command: { name: tests, exit: 0 }
  - complete
  - emit:
      in: self
      artifact: self-review.md
      text: "- [x] AC1 is met.\n- [ ] AC2 has no test.\n\nSeen in test/backup.js.\n"
  - complete: { in: self }
  - complete: { blocked: critic }
  - expect: { in: critic, task_document: { lacks: [AC2 has no test., self-review.md] } }
  - emit: { in: security, artifact: security-review.md, text: "- [ ] The path is not checked.\n" }
  - complete: { in: security }
  - emit: { in: critic, artifact: critic-review.md, text: "- [x] No findings.\n" }
  - complete: { in: critic }
  - complete: { blocked: AC2 has no test }
expect:
  status: working
  phase: implementation
  artifacts: { reviews/self/self-review.md: absent }
  task_document: { contains: [AC2 has no test., Seen in test/backup.js., The path is not checked.] }
  never: [{ event: phase.entered, phase: sign-off }]
