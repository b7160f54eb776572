tier: light
steps:
  - command: { name: lint, exit: 0 }
  - call: { tool: reviewer_select, args: { title: Tone, decision: tone, options: [{ id: dry, label: Dry }] } }
  - answer: { choose: [dry] }
  - include: ../_steps/light-to-lint.yaml
  - complete
  - call: { tool: reviewer_select, args: { title: Format, decision: format, options: [{ id: pdf, label: PDF }] } }
  - answer: { choose: [pdf] }
  - retract: { type: tone, refused: current phase }
  - ask: { question: Anything else? }
  - expect: { decisions: [tone, format] }
  - reopen: { phase: draft }
  - reply: { text: Late, refused: working }
expect: { status: working, decisions: [tone], artifacts: { draft.md: { lacks: approved } } }
