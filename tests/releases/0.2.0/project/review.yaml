schema_version: 1
phases:
  - { id: review, artifacts_out: [review.md], advance: auto }
