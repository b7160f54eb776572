description: >-
  Given requirements that are missing and then only a sketch, when the agent claims the phase, then the gate says what
  falls short and the label stays, until the document is repaired and approved.
requirement: A claim is not a verdict; the gate looks at the evidence.
steps:
  - complete: { blocked: requirements.md is missing }
  - emit: { artifact: requirements.md, text: "## Goal\n\nQuiet backups.\n\n## Acceptance criteria\n\nTBD\n" }
  - complete: { blocked: 'only placeholders, under "Acceptance criteria"' }
  - approve: { refused: working }
  - expect:
      status: working
      labels: [loop:requirements]
      task_document: { contains: ['has no section "Out of scope"', 'does not contain "SHALL"'] }
  - emit: { artifact: requirements.md, fixture: repaired.md }
  - complete
  - expect: { status: awaiting_review, labels: [loop:requirements] }
  - approve
expect:
  phases: [requirements, design]
  labels: [loop:requirements, loop:design]
  locked: [requirements.md]
