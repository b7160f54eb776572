# From the start of a tier 1 run to verification.
- emit: { artifact: tasks.md, fixture: tasks.md }
- complete
- include: implement.yaml
