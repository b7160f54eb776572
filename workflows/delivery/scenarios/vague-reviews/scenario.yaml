description: >-
  Given reviews that list neither a finding nor what they checked, when they are claimed, then each is blocked in its own
  run, and the implementation is not sent back.
requirement: A review has at least one box. One without costs no attempt.
tier: 2
steps:
  - include: ../_steps/routine-change.yaml
  - command: { name: tests, exit: 0 }
  - complete
  - complete: { in: self, blocked: is missing }
  - emit: { in: self, artifact: self-review.md, text: Looks fine. }
  - complete: { in: self, blocked: has no checkbox }
  - complete: { in: critic, blocked: is missing }
  - emit: { in: critic, artifact: critic-review.md, text: Looks fine. }
  - complete: { in: critic, blocked: has no checkbox }
  - complete: { in: security, blocked: is missing }
  - emit: { in: security, artifact: security-review.md, text: Looks fine. }
  - complete: { in: security, blocked: has no checkbox }
expect:
  status: working
  phase: reviews
  never: [gate.blocked]
