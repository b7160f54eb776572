# From the start of a tier 3 run to implementation: four documents, each approved by a person.
- include: claim-requirements.yaml
- approve
- include: plan.yaml
