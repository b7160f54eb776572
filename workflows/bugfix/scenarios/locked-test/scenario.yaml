description: >-
  Given a reproduction that the fix keeps rewriting, when verification is claimed, then the run goes back twice, and
  the third time it halts.
requirement: The test that showed the bug is the one that must pass.
tier: 1
steps:
  - include: ../_steps/reproduce.yaml
  - include: ../_steps/fix.yaml
  - command:
      name: tests
      proof: { verdict: failed, findings: [{ kind: reproduction_changed, message: It has been changed. }] }
  - complete: { blocked: has been changed }
  - expect: { status: working, phase: implementation }
  - complete
  - complete: { blocked: true }
  - complete
  - complete: { blocked: true }
expect:
  status: halted
  phase: verification
