- call:
    tool: reviewer_select
    args:
      title: What counts as an ablation?
      decision: term_clarified
      options:
        - { id: any, label: By catheter or by cold, subject: ablation, recommended: true }
        - { id: catheter, label: By catheter only, subject: ablation }
- answer: { choose: [any] }
- complete
- approve
