schema_version: 1
phases:
  - id: spec
    artifacts_out: [spec.md, cases/]
    artifacts_optional: [extra.md]
  - id: build
    ticks: [spec.md]
    writes: [src/**, "!src/vendor/**"]
    skippable: true
  - id: ship
