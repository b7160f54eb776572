description: >-
  Given a finding that is never fixed, when a review raises it, then the run goes back to implementation twice,
  and the third time it halts.
requirement: An open finding sends the work back, but not for ever.
tier: 1
steps:
  - include: ../_steps/trivial-change.yaml
  - command: { name: tests, exit: 0 }
  - include: ../_steps/fail-review.yaml
  - expect: { status: working, phase: implementation }
  - complete
  - include: ../_steps/fail-review.yaml
  - complete
  - include: ../_steps/fail-review.yaml
expect:
  status: halted
  phase: reviews
