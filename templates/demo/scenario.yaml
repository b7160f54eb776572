description: >-
  Given a failing test, when the agent skips it, then the proof sends the run back; and once the code is fixed, the run
  completes with no person.
requirement: Green must mean tested. "runthrough demo" plays this, and really runs the tests.
workflow: delivery
project: project
task: An order of exactly ten items gets no discount. Fix it.
tier: 1
steps:
  # For "runthrough test", which runs no command. The demo goes by the real proof.
  - command:
      {
        name: tests,
        proof: { verdict: needs_review, findings: [{ kind: test_skipped, message: The test is now skipped. }] },
      }
  - emit: { artifact: tasks.md, text: "- [ ] Give the discount from ten items\n" }
  - complete
  - emit: { path: test/price.test.js, fixture: skipped-test.txt }
  - emit: { artifact: tasks.md, text: "- [x] Give the discount from ten items\n" }
  - complete
  - advance: { blocked: is now skipped }
  - emit: { path: test/price.test.js, fixture: restored-test.txt }
  - emit: { path: src/price.js, fixture: fixed-price.txt }
  - complete
  - command: { name: tests, exit: 0 }
  - advance
  - expect: { in: self, task_document: { contains: Proved } }
  - emit: { in: self, artifact: self-review.md, text: "- [x] No findings.\n" }
  - complete: { in: self }
  - emit: { in: security, artifact: security-review.md, text: "- [x] No findings.\n" }
  - complete: { in: security }
  - advance
  - advance
expect:
  status: complete
  events: [{ event: phase.reopened, phase: implementation, via: blocked }]
  never: [review.requested]
