description: >-
  Given a tier 1 change that was proved, when a test is deleted before sign-off, then the run waits for a person.
requirement: The proof is of the files that are signed off.
tier: 1
steps:
  - include: ../_steps/trivial-change.yaml
  - command: { name: tests, proof: { verdict: proved } }
  - complete
  - include: ../_steps/two-reviews.yaml
  - edit: { path: test/backup.test.js, text: "" }
  - command: { name: tests, proof: { verdict: needs_review, findings: [{ kind: test_removed }] } }
  - complete
expect:
  status: awaiting_review
  phase: sign-off
