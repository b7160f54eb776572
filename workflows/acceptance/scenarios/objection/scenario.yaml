description: >-
  Given an objection of the implementer, when the surface is to be agreed, then the tester gets it and proposes again,
  and the third objection halts the run.
requirement: Nothing is built while the two agents disagree.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/object.yaml
  - expect: { phase: propose, task_document: { contains: "Instead: PUT /orders/{id}/state" } }
  - include: ../_steps/object.yaml
  - expect: { status: working }
  - include: ../_steps/object.yaml
expect:
  status: halted
  phase: agree
  never: [review.requested]
