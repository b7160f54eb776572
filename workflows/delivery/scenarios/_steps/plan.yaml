# From design to implementation, at tier 3.
- emit: { artifact: design.md, fixture: design.md }
- complete
- approve
- emit: { artifact: testing-plan.md, fixture: testing-plan.md }
- complete
- approve
- emit: { artifact: tasks.md, fixture: tasks.md }
- complete
- approve
