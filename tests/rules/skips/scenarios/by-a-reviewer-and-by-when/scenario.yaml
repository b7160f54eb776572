steps:
  - command: { name: probe, exit: 1 }
  - call: { tool: reviewer_select, args: { title: Risk, decision: risky, options: [{ id: high, label: High }] } }
  - answer: { choose: [high] }
  - emit: { artifact: triage.md, text: Half done }
  - skip
  - skip: { refused: not skippable }
  - complete
  - skip: { refused: invariant }
expect:
  phases: [triage, skipped: triage, skipped: threats, skipped: probe, tidy, audit]
  labels: [stage/triage, stage/tidy, stage/audit]
  decisions: []
  artifacts: { triage.md: absent }
  events:
    - { event: phase.skipped, phase: triage, via: reviewer }
    - { event: phase.skipped, phase: threats, via: when }
    - { event: phase.approved, phase: tidy, auto: true }
