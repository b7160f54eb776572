description: >-
  Given a run in implementation, when a reviewer reopens the design, then the later documents are archived,
  the design loses its stamp, and each must be approved again.
requirement: Going back voids what was built on the reopened phase, and keeps what came before it.
steps:
  - include: ../_steps/specify.yaml
  - reopen: { phase: verification, refused: has not reached it }
  - reopen: { phase: design, note: Reuse the logger. }
  - expect:
      status: working
      phase: design
      locked: [requirements.md]
      artifacts:
        design.md: { contains: Approach, lacks: "status: approved" }
        testing-plan.md: absent
        tasks.md: absent
      task_document: { contains: Reuse the logger. }
  - include: ../_steps/plan.yaml
expect:
  phases: [requirements, design, test-planning, tasks, implementation, design, test-planning, tasks, implementation]
  locked: [requirements.md, design.md, testing-plan.md, tasks.md]
  task_document: { contains: Reuse the logger. }
