tier: light
steps:
  - include: ../_steps/light-to-lint.yaml
  - reopen: { phase: plan }
  - emit: { artifact: plan.md, text: Plan }
  - complete
  - approve
  - expect: { artifacts: { draft.md: absent, lint.md: absent } }
  - include: ../_steps/light-to-lint.yaml
  - reopen: { phase: draft }
  - complete
  - expect: { status: awaiting_review, phase: draft }
  - approve
expect:
  phases: [skipped: plan, draft, lint, plan, draft, lint, draft, lint]
