steps:
  - emit: { artifact: spec.md, text: Text }
  - emit: { artifact: cases/a.txt, text: A }
  - complete
  - edit: { artifact: spec.md, text: "" }
  - approve: { blocked: spec.md is empty }
expect: { status: working, phase: spec }
