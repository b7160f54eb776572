description: >-
  Given a test that passes, and then one that cannot be loaded, when the reproduction is claimed, then the gate
  blocks.
requirement: Only a test that fails on an assertion reproduces a bug.
tier: 1
steps:
  - command: { name: tests, exit: 1 }
  - complete: { blocked: reproduction.md is missing }
  - emit: { artifact: reproduction.md, text: Ten items cost too much. }
  - command: { name: tests, exit: 0 }
  - complete: { blocked: No new test fails }
  - command:
      name: tests
      proof: { verdict: failed, findings: [{ kind: not_reproduced, message: It cannot be loaded. }] }
  - complete: { blocked: cannot be loaded }
expect:
  status: working
  phases: [reproduction]
