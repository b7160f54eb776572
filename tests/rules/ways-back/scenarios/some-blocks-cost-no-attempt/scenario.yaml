tier: light
steps:
  - include: ../_steps/light-to-lint.yaml
  - command: { name: lint, error: timed out }
  - complete: { blocked: timed out }
  - command: { name: lint, exit: 1 }
  - edit: { artifact: draft.md, text: Tampered }
  - complete: { blocked: draft.md was changed }
  - restore
  - remove: { artifact: lint.md }
  - complete: { blocked: lint.md is missing }
expect: { status: working, phase: lint, never: [phase.reopened, run.halted] }
