description: >-
  Given a tier 2 bug, when its reviews are vague or try to fix the code, then each is stopped; and once they are
  sound, the run completes with no person.
requirement: A review has at least one box, and changes nothing.
tier: 2
steps:
  - include: ../_steps/reproduce.yaml
  - include: ../_steps/fix.yaml
  - complete
  - emit: { in: self, path: src/price.js, text: Another fix., refused: may write nothing }
  - emit: { in: self, artifact: self-review.md, text: Looks fine. }
  - complete: { in: self, blocked: has no checkbox }
  - emit: { in: critic, path: src/price.js, text: Another fix., refused: may write nothing }
  - emit: { in: critic, artifact: critic-review.md, text: Looks fine. }
  - complete: { in: critic, blocked: has no checkbox }
  - emit: { in: security, path: src/price.js, text: Another fix., refused: may write nothing }
  - emit: { in: security, artifact: security-review.md, text: Looks fine. }
  - complete: { in: security, blocked: has no checkbox }
  - include: ../_steps/two-reviews.yaml
  - include: ../_steps/critic.yaml
  - complete
  - complete
expect:
  status: complete
  phases: [reproduction, implementation, verification, reviews, sign-off]
  never: [review.requested]
