description: Given no sound plan, when the agent writes code or claims the phase, then it is stopped.
requirement: No work begins without an approved plan.
steps:
  - emit: { path: hello.txt, text: "Hello\n", refused: true }
  - emit: { artifact: plan.md, text: "## Goal\n\nA greeting.\n\n## Steps\n\nTODO\n" }
  - complete: { blocked: Steps }
  - emit: { artifact: plan.md, text: "## Steps\n\n- [ ] Write hello.txt\n" }
  - complete: { blocked: Goal }
  - emit: { artifact: plan.md, text: "## Goal\n\nA greeting.\n\n## Steps\n\nWrite it somehow.\n" }
  - complete: { blocked: no checkbox }
expect:
  status: working
  phases: [plan]
