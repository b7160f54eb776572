# From the start to the review of the requirements.
- emit: { artifact: requirements.md, fixture: requirements.md }
- complete
