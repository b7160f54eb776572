description: >-
  Given a tier 2 ticket, when a document falls short, then its gate still blocks; and once all is sound, the run
  completes with no design and no person.
requirement: Automatic approval replaces the review, never the gate.
tier: 2
steps:
  - emit: { artifact: requirements.md, text: "## Goal\n\nQuiet backups.\n" }
  - complete: { blocked: Acceptance criteria }
  - emit:
      artifact: requirements.md
      text: |
        ## Goal
        Quiet backups.
        ## Acceptance criteria
        AC1: WHEN it is run with --quiet, THE command SHALL print nothing.
        ## Out of scope
        Log levels.
  - complete
  - emit: { artifact: testing-plan.md, text: "## Tests\n\nAC1: the output is empty.\n\n## Not tested\n\nCron.\n" }
  - complete
  - emit: { artifact: tasks.md, text: "- [ ] Add the flag (AC1)\n" }
  - complete
  - emit: { artifact: tasks.md, text: "- [x] Add the flag (AC1)\n" }
  - complete
  - include: ../_steps/verify-and-review.yaml
  - complete
expect:
  status: complete
  phases:
    - requirements
    - skipped: design
    - test-planning
    - tasks
    - implementation
    - verification
    - reviews
    - sign-off
  never: [review.requested]
