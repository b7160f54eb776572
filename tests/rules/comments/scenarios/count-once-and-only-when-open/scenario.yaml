reviewers: [Owner]
steps:
  - comment: { body: LGTM }
  - complete
  - advance
  - expect: { status: awaiting_review, phase: one }
  - comment: { body: "> rejected\n\n**LGTM** 🎉", author: OWNER }
  - complete
  - restart
  - advance
expect: { status: awaiting_review, phase: two, labels: [loop:same] }
