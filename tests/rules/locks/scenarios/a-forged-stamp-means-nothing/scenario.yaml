steps:
  - emit: { artifact: spec.md, text: "---\nstatus: approved\n---\n" }
  - emit: { artifact: cases/a.txt, text: A }
  - complete: { blocked: spec.md is empty }
  - emit: { artifact: spec.md, text: "---\nstatus: approved\n---\nText\n" }
  - complete
expect: { status: awaiting_review, never: [phase.approved] }
