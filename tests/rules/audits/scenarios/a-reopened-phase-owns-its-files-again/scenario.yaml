steps:
  - include: ../_steps/to-build.yaml
  - edit: { artifact: spec.md, text: Easier., by: agent }
  - edit: { artifact: report.md, text: Too early., by: agent }
  - reopen: { phase: spec }
  - emit: { artifact: spec.md, text: Better. }
  - complete
expect: { status: awaiting_review, artifacts: { report.md: absent } }
