steps:
  - include: ../_steps/to-tidy.yaml
  - emit: { path: src/a.js, text: A }
  - complete
expect: { status: awaiting_review, phase: tidy }
