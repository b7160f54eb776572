description: >-
  Given a bug report at the default tier, when a test shows the bug and then passes, then a person approves the test
  and the fix, and the run completes.
requirement: A person approves the reproduction and the change.
steps:
  - include: ../_steps/reproduce.yaml
  - expect: { status: awaiting_review, phase: reproduction }
  - approve
  - expect: { task_document: { contains: [are locked, ten items get 10% off] } }
  - complete: { blocked: cause.md is missing }
  - include: ../_steps/fix.yaml
  - complete
  - include: ../_steps/two-reviews.yaml
  - include: ../_steps/critic.yaml
  - complete
  - complete
  - request_changes: { note: Name the limit. }
  - expect: { status: working, phase: implementation }
  - complete
  - complete
  - include: ../_steps/two-reviews.yaml
  - include: ../_steps/critic.yaml
  - complete
  - complete
  - approve
expect:
  status: complete
  locked:
    [
      reproduction.md,
      cause.md,
      reviews/self/self-review.md,
      reviews/critic/critic-review.md,
      reviews/security/security-review.md,
    ]
