description: >-
  Given tests that pass at verification and fail at the end, when sign-off is claimed, then the run goes back to the
  fix twice, and the third time it halts.
requirement: No fix is signed off on red tests.
tier: 1
steps:
  - include: ../_steps/reproduce.yaml
  - include: ../_steps/fix.yaml
  - include: ../_steps/fail-sign-off.yaml
  - expect: { status: working, phase: implementation }
  - complete
  - include: ../_steps/fail-sign-off.yaml
  - complete
  - include: ../_steps/fail-sign-off.yaml
expect:
  status: halted
  phase: sign-off
