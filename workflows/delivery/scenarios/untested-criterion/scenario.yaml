description: >-
  Given two acceptance criteria, when only one has a test that passed, then the run goes back to implementation.
requirement: Each criterion has a test that ran and passed, or the approved plan says that it has none.
tier: 2
steps:
  - include: ../_steps/routine-change.yaml
  - command: { name: tests, proof: { verdict: proved, passed: [prints nothing when quiet] } }
  - complete: { blocked: AC2 has no test }
  - expect: { status: working, phase: implementation }
  - complete
  - command:
      { name: tests, proof: { verdict: proved, passed: [prints nothing when quiet, exits 1 on a failure (AC2)] } }
  - complete
expect:
  status: working
  phase: reviews
