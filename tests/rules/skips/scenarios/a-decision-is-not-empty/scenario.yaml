steps:
  - include: ../_steps/to-tidy.yaml
  - call: { tool: reviewer_select, args: { title: Note, decision: note, options: [{ id: a, label: A }] } }
  - answer: { choose: [a] }
  - complete
  - expect: { status: awaiting_review, phase: tidy }
  - retract: { type: note }
  - expect: { status: working, decisions: [], events: [decision.retracted, review.withdrawn] }
  - complete
expect: { phase: audit }
