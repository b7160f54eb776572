description: >-
  Given a tier 1 bug, when it is reproduced and fixed, then the run completes after two reviews, with no person.
requirement: Automatic approval replaces the review, never the gate.
tier: 1
steps:
  - include: ../_steps/reproduce.yaml
  - include: ../_steps/fix.yaml
  - complete
  - include: ../_steps/two-reviews.yaml
  - complete
  - complete
expect:
  status: complete
  phases: [reproduction, implementation, verification, reviews, sign-off]
  never: [review.requested]
