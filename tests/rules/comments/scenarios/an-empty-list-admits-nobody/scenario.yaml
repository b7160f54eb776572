reviewers: []
steps:
  - complete
  - comment: { body: LGTM }
  - approve: { refused: not a reviewer }
expect: { status: awaiting_review, events: [{ event: comment.ignored, reason: unauthorized }] }
