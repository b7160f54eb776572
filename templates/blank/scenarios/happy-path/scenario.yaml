description: Given a task, when the plan and the work are both approved, then the run completes.
requirement: A person approves the plan before the work, and the work before the end.
steps:
  - emit: { artifact: plan.md, text: "## Goal\n\nA greeting.\n\n## Steps\n\n- [ ] Write hello.txt\n" }
  - complete
  - approve
  - emit: { path: hello.txt, text: "Hello\n" }
  - complete: { blocked: open checkbox }
  - emit: { artifact: plan.md, text: "## Goal\n\nA greeting.\n\n## Steps\n\n- [x] Write hello.txt\n" }
  - complete
  - approve
expect:
  status: complete
  phases: [plan, work]
  locked: [plan.md]
