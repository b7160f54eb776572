steps:
  - include: ../_steps/confirm.yaml
  - call: { tool: reviewer_confirm, args: { title: Still right?, artifact: plan.md, decision: fine } }
  - answer: { confirm: false }
expect: { decisions: [] }
