description: >-
  Given a tier 1 change that skips a test, when verification is claimed, then the run goes back until the agent gives
  its reason, and then a person decides, once.
requirement: A weakened test never passes without a person, at any tier.
tier: 1
steps:
  - include: ../_steps/trivial-change.yaml
  - command:
      name: tests
      proof:
        verdict: needs_review
        findings:
          [{ kind: test_skipped, test: prints progress, file: test/backup.test.js, message: A test is now skipped. }]
        survivors: [{ file: src/backup.js, line: 1, description: this line is removed }]
  - complete: { blocked: A test is now skipped }
  - expect: { status: working, phase: implementation, task_document: { contains: "- prints progress: why" } }
  - emit: { artifact: test-changes.md, text: "- prints progress\n" }
  - complete
  - complete: { blocked: give the reason in test-changes.md }
  - emit: { artifact: test-changes.md, text: "- prints progress: it needs a terminal, which CI does not have.\n" }
  - complete
  - complete
  - expect: { status: awaiting_review, phase: verification }
  - request_changes: { note: Use a pseudo-terminal. }
  - expect: { status: working, phase: implementation }
  - complete
  - complete
  - approve
  - expect: { in: self, task_document: { contains: "src/backup.js:1: this line is removed" } }
  - include: ../_steps/two-reviews.yaml
  - complete
expect:
  status: complete
  events:
    [
      { event: phase.approved, phase: verification, auto: false },
      { event: phase.approved, phase: sign-off, auto: true },
    ]
