steps:
  - include: ../_steps/to-build.yaml
  - command: { name: tests, exit: 0 }
  - edit: { artifact: spec.md, text: Easier., by: agent }
  - accept
  - complete: { blocked: spec.md was changed after spec was approved }
  - restore
  - edit: { artifact: spec.md, text: Easier., by: agent }
  - restore
  - complete
expect: { status: awaiting_review, locked: [spec.md] }
