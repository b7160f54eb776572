steps:
  - emit: { path: src/a.js, text: Early, refused: may write nothing }
  - emit: { artifact: unknown.md, text: X, refused: no artifact }
  - emit: { artifact: execution-log.md, text: X, refused: true }
  - emit: { artifact: ../other/spec.md, text: X, refused: another run }
  - include: ../_steps/approve-spec.yaml
  - emit: { artifact: cases/a.txt, text: X, refused: approved and locked }
  - emit: { artifact: cases/new.txt, text: X, refused: belongs to the phase spec }
  - emit: { path: src/vendor/x.js, text: X, refused: true }
  - emit: { path: src/.gitignore, text: X, refused: true }
  - emit: { path: src/.git/config, text: X, refused: git's own }
  - emit: { path: src/../runthrough.yaml, text: X, refused: settings }
  - emit: { path: .runthrough/runs/scenario/ledger.jsonl, text: X, refused: engine's own }
  - emit: { path: src/.hidden/a.js, text: X }
  - complete
  - emit: { path: src/a.js, text: Late, refused: awaiting_review }
expect: { locked: [spec.md, cases/] }
