description: >-
  Given an old test that expected the bug, when the fix changes it, then the agent must give its reason and a person
  decides; and a later weakening needs one again.
requirement: A weakened test never passes without a person, at any tier.
tier: 1
steps:
  - include: ../_steps/reproduce.yaml
  - include: ../_steps/fix.yaml
  - command:
      name: tests
      proof: { verdict: needs_review, findings: [{ kind: old_test_fails, test: ten items cost 100 }] }
  - complete: { blocked: give the reason in test-changes.md }
  - emit: { artifact: test-changes.md, text: "- ten items cost 100: it expected the bug.\n" }
  - complete
  - complete
  - request_changes: { note: Keep a test for nine items. }
  - expect: { status: working, phase: implementation }
  - complete
  - complete
  - approve
  - include: ../_steps/two-reviews.yaml
  - complete
  - edit: { path: test/cart.test.js, text: "" }
  - complete
expect:
  status: awaiting_review
  phase: sign-off
