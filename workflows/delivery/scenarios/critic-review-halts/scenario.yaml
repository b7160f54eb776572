description: >-
  Given a finding that is never fixed, when the critic review raises it, then the run goes back to implementation twice,
  and the third time it halts.
requirement: An open finding of the critic review sends the work back, but not for ever. An empty one costs no attempt.
tier: 2
steps:
  - include: ../_steps/routine-change.yaml
  - command: { name: tests, exit: 0 }
  - include: ../_steps/fail-critic-review.yaml
  - expect: { status: working, phase: implementation }
  - complete
  - include: ../_steps/fail-critic-review.yaml
  - complete
  - include: ../_steps/fail-critic-review.yaml
expect:
  status: halted
  phase: critic-review
