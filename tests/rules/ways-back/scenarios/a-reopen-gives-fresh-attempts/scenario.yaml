tier: light
steps:
  - command: { name: lint, exit: 1, output: Line too long }
  - include: ../_steps/light-to-lint.yaml
  - complete: { blocked: true }
  - include: ../_steps/light-to-lint.yaml
  - complete: { blocked: true }
  - expect: { status: halted }
  - ask: { question: Help?, refused: halted }
  - reopen: { phase: lint, note: Try the formatter }
  - expect: { task_document: { contains: [Try the formatter, Line too long] } }
  - complete: { blocked: true }
expect: { status: working, phase: draft }
