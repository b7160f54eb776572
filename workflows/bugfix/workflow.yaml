# From a bug report to a proved fix. The proof, the reviews and the sign-off are delivery's.
schema_version: 1
name: bugfix
extends: delivery

tiers:
  # No person, unless the proof calls for one. Tier 1 has no critic review.
  1: { skip: [], auto_approve: [reproduction, sign-off] }
  2: { skip: [], auto_approve: [reproduction, sign-off] }

invariants:
  - { before: complete, approved: [reproduction, sign-off], tiers: [3] }

inputs:

phases:
  - { id: requirements, remove: true }
  - { id: design, remove: true }
  - { id: test-planning, remove: true }
  - { id: tasks, remove: true }

  - id: reproduction
    name: Reproduction
    before: implementation
    instructions: prompts/reproduction.md
    writes: ["**"]
    shell: true
    artifacts_out: [reproduction.md]
    prerequisites:
      - proof.reproduces: reproduction.md

  - id: implementation
    name: Fix
    instructions: prompts/fix.md
    artifacts_out: [cause.md]
    prerequisites:
    ticks:
    for_each:

  - id: verification
    prerequisites:
      - proof.passes: tests
      - proof.explained: test-changes.md
