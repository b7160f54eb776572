steps:
  - command: { name: probe, exit: 1 }
  - command: { name: probe, exit: 0 }
  - complete
expect: { status: awaiting_review, phases: [repair] }
