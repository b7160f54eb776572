description: >-
  Given a build that does not start, or an expectation with no test, when the phase is claimed, then the claim is
  blocked and no attempt is used.
requirement: Only a running build, with a test for each expectation, is judged.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/agree.yaml
  - command: { name: starts, exit: 1, output: "shop did not start: it exited with 1." }
  - complete: { blocked: shop did not start }
  - include: ../_steps/build.yaml
  - command: { name: covered, exit: 1, output: E2 has no test. }
  - complete: { blocked: E2 has no test }
  - include: ../_steps/write-tests.yaml
  - command: { name: suite, exit: 2, output: pytest cannot be run. }
  - advance: { blocked: gave no verdict }
expect:
  status: working
  phases: [propose, { skipped: questions }, assess, agree, build, write-tests, verdict]
