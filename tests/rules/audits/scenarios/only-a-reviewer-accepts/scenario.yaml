steps:
  - include: ../_steps/to-build.yaml
  - command: { name: tests, exit: 0 }
  - accept: { refused: nothing to accept }
  - complete
  - remove: { path: notes.txt, by: agent }
  - edit: { artifact: report.md, text: Too early., by: agent }
  - approve: { blocked: notes.txt was deleted }
  - comment: { body: LGTM, blocked: report.md was added }
  - accept: { author: stranger, refused: not a reviewer }
  - accept: { note: I asked for it. }
  - approve
expect:
  phase: report
  events: [{ event: guard.accepted, actor: owner, paths: [notes.txt, runs/scenario/report.md] }]
