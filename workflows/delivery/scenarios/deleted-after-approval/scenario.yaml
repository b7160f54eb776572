description: >-
  Given approved requirements, when the file is deleted, then the next claim is blocked and names it,
  until a reviewer restores it.
requirement: What was approved stays as it was approved.
steps:
  - include: ../_steps/claim-requirements.yaml
  - approve
  - emit: { artifact: requirements.md, text: Something easier., refused: approved and locked }
  - remove: { artifact: requirements.md }
  - emit: { artifact: design.md, text: "## Approach\n\nA flag.\n\n## Alternatives\n\nNone.\n\n## Risks\n\nNone.\n" }
  - complete: { blocked: requirements.md was deleted }
  - expect: { status: working, phase: design }
  - restore
  - complete
expect:
  status: awaiting_review
  phase: design
  locked: [requirements.md]
  artifacts:
    requirements.md: { contains: ["status: approved", Quiet backups] }
  events: [gate.blocked, { event: artifact.restored, path: requirements.md }]
