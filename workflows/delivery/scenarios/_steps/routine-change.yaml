# From the start of a tier 2 run to verification.
- include: claim-requirements.yaml
- emit: { artifact: testing-plan.md, fixture: testing-plan.md }
- complete
- include: trivial-change.yaml
