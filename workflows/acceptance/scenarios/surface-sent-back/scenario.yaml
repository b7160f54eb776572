description: >-
  Given an agreed surface, when a person requests changes, then the tester proposes again.
requirement: A person has the last word on what will be tested.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/propose.yaml
  - include: ../_steps/assess.yaml
  - request_changes: { note: Cover a second cancellation too. }
expect:
  phase: propose
  task_document: { contains: Cover a second cancellation too. }
  artifacts: { surface.json: absent }
