steps:
  - include: ../_steps/to-build.yaml
  - edit: { path: src/a.js, text: Allowed., by: agent }
  - edit: { path: notes.txt, text: Spoilt., by: agent }
  - edit: { path: notes.txt, text: Spoilt again., by: agent }
  # No command runs, or it would need a result; and no attempt is spent, or the run would halt.
  - complete: { blocked: notes.txt was changed outside }
  - skip: { blocked: notes.txt was changed outside }
  - restart
  - emit: { path: notes.txt, text: Nearly mine., refused: may write only }
  - emit: { path: notes.txt, text: Mine. }
  - command: { name: tests, exit: 0 }
  - complete
  - edit: { path: notes.txt, text: A person's own change. }
  - approve
expect:
  phases: [spec, build, report]
  events: [{ event: guard.violated, path: notes.txt, change: changed }, { event: guard.cleared, paths: [notes.txt] }]
  never: [{ event: guard.violated, path: src/a.js }, { event: gate.blocked, attempt: 1 }]
