steps:
  - include: ../_steps/to-tidy.yaml
  - emit: { artifact: tidy.md, text: A }
  - complete
expect: { status: awaiting_review, phase: tidy }
