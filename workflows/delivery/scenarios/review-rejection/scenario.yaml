description: >-
  Given a change that awaits a person's approval, when they request changes, then the run goes back to implementation
  with their note, and the agent reviews must be done again.
requirement: A rejection goes back, never forward.
steps:
  - include: ../_steps/specify.yaml
  - include: ../_steps/implement.yaml
  - include: ../_steps/verify-and-review.yaml
  - complete
  - comment: { body: /request-changes Name the flag in the help text. }
  - approve: { refused: working }
  - expect:
      status: working
      phase: implementation
      artifacts: { reviews/self/self-review.md: absent, reviews/critic/critic-review.md: absent }
      task_document: { contains: Name the flag in the help text. }
  - emit: { path: src/help.txt, text: "--quiet  print errors only\n" }
  - complete
  - include: ../_steps/verify-and-review.yaml
  - complete
expect:
  status: awaiting_review
  phase: sign-off
  events:
    - { event: review.changes_requested, phase: sign-off, actor: owner }
    - { event: phase.reopened, phase: implementation }
    - { event: phase.approved, phase: verification }
    - { event: review.requested, phase: sign-off }
  never: [run.completed, { event: phase.approved, phase: sign-off }]
