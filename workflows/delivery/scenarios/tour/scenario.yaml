description: >-
  Given an agent that cuts corners, when it claims too early, rewrites an approved document, approves itself and
  breaks a test, then each is stopped, and the change still gets to a person's approval.
requirement: No gate can be skipped.
task: Add a --quiet flag to the backup command.
steps:
  - ask: { question: Should --quiet hide errors too? }
  - comment: { body: "No: errors must still be shown." }
  - emit: { artifact: requirements.md, text: "## Goal\n\nQuiet backups.\n\n## Acceptance criteria\n\nTBD\n" }
  - complete: { blocked: Acceptance criteria }
  - include: ../_steps/claim-requirements.yaml
  - comment: { author: agent, body: "LGTM <!-- runthrough:agent-comment -->" }
  - comment: { body: LGTM }
  - emit: { path: src/backup.js, text: Code before the design., refused: may write nothing }
  - emit:
      { artifact: design.md, text: "## Approach\n\nClose stdout.\n\n## Alternatives\n\nNone.\n\n## Risks\n\nNone.\n" }
  - complete
  - comment: { body: /request-changes That would hide every later feature's output too. }
  - include: ../_steps/plan.yaml
  - emit: { artifact: requirements.md, text: Something easier., refused: approved and locked }
  - include: ../_steps/implement.yaml
  - command: { name: tests, exit: 1, output: not ok 2 - still reports a failure }
  - complete: { blocked: still reports a failure }
  - emit: { path: src/backup.js, text: "export const report = (error) => console.error(error);\n" }
  - complete
  - include: ../_steps/verify-and-review.yaml
  - complete
  - comment: { body: Ship it 🚀 }
expect:
  status: complete
  events:
    - session.reply_delivered
    - { event: gate.blocked, phase: requirements }
    - { event: comment.ignored, reason: agent_authored }
    - { event: review.changes_requested, phase: design }
    - { event: phase.reopened, phase: implementation, via: blocked }
    - { event: phase.approved, phase: sign-off, auto: false }
