tier: light
steps:
  - command: { name: lint, exit: 0 }
  - include: ../_steps/light-to-lint.yaml
  - complete
  - emit: { artifact: final.md, text: Final }
  - complete
  - cancel: { refused: complete }
  - reopen: { phase: final, author: stranger, refused: not a reviewer }
  - reopen: { phase: final }
  - complete
  - request_changes: { note: "", refused: cannot be empty }
  - request_changes: { note: Shorter }
  - include: ../_steps/light-to-lint.yaml
  - complete
  - emit: { artifact: final.md, text: Short }
  - complete
  - expect: { status: awaiting_review, phase: final, task_document: { contains: Shorter } }
  - cancel
  - reopen: { phase: final, refused: cancelled }
expect:
  status: cancelled
  labels: [loop:draft, loop:lint, loop:final, loop:complete, loop:final, loop:draft, loop:lint, loop:final]
  events: [{ event: phase.reopened, phase: draft, note: Shorter }, { event: phase.approved, phase: draft, auto: true }]
