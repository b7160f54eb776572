steps:
  - include: ../_steps/approve-spec.yaml
  - edit: { artifact: cases/a.txt, text: Better }
  - reopen: { phase: spec }
  - complete
  - approve
expect: { phases: [spec, build, spec, build], locked: [cases/a.txt], artifacts: { cases/a.txt: { contains: Better } } }
