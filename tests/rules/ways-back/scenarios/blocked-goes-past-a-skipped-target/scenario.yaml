tier: light
steps:
  - include: ../_steps/light-to-lint.yaml
  - command: { name: lint, exit: 1, output: Line too long }
  - complete: { blocked: true }
  - expect: { phase: draft, task_document: { contains: [Line too long, What the linter was given] } }
  - complete
  - expect: { phase: lint, task_document: { contains: Line too long } }
  - emit: { artifact: lint.md, text: Again }
  - command: { name: lint, exit: 0 }
  - complete
expect:
  phases: [skipped: plan, draft, lint, draft, lint, final]
  never: [review.requested]
  task_document: { lacks: Line too long }
