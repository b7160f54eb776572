steps:
  - complete
  - include: ../_steps/offer.yaml
  - answer: { other: "Neither: use the view" }
  - expect: { status: working, decisions: [], task_document: { contains: "Neither: use the view" } }
  - include: ../_steps/offer.yaml
  - answer: { choose: [b] }
expect: { decisions: [{ type: table, rationale: "Neither: use the view" }] }
