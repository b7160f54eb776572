steps:
  - include: ../_steps/approve-spec.yaml
  - emit: { path: src/a.js, text: One }
  - complete
  - edit: { path: README.md, text: Outside the review }
  - edit: { path: src/b.js, text: Slipped in }
  - approve: { blocked: src/b.js has changed }
  - expect: { status: awaiting_review, events: [review.requested, review.requested, gate.blocked, review.requested] }
  - approve
  - complete
  - edit: { path: src/a.js, text: An earlier phase's file }
  - comment: { body: LGTM, blocked: src/a.js has changed }
  - edit: { path: README.md, text: Still outside }
  - approve
expect: { status: complete }
