steps:
  - emit: { artifact: spec.md, text: "Keep the data.\n" }
  - emit: { artifact: extra.md, text: "---\nstatus:\n  legal: open\n---\nText\n" }
  - emit: { artifact: cases/a.txt, text: A }
  - complete
  - approve
  - edit: { artifact: spec.md, text: "---\nstatus: approved\n- Drop the table\n---\nKeep the data.\n" }
  - complete: { blocked: spec.md was changed }
expect: { locked: [extra.md], artifacts: { extra.md: { contains: "legal: open" } } }
