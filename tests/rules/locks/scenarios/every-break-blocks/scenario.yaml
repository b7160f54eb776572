steps:
  - include: ../_steps/approve-spec.yaml
  - edit: { artifact: cases/a.txt, text: Changed }
  - edit: { artifact: cases/b.txt, text: Added }
  - edit: { artifact: extra.md, text: Absent when approved }
  - complete: { blocked: cases/a.txt was changed }
  - complete: { blocked: cases/b.txt was added }
  - skip: { blocked: extra.md was added }
  - restore
  - restore: { refused: nothing to restore }
  - complete
  - remove: { artifact: cases }
  - approve: { blocked: cases/a.txt was deleted }
  - restore
  - approve
expect:
  phase: ship
  locked: [spec.md, cases/, extra.md]
  artifacts: { cases/a.txt: { contains: A, lacks: Changed }, cases/b.txt: absent, extra.md: absent }
