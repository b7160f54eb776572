description: >-
  Given an assessment that is empty or says no without a reason, when it is claimed, then the implementer keeps the
  phase.
requirement: The implementer, and not the tester, fixes an invalid assessment.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/propose.yaml
  - emit: { artifact: assessment.json, text: "\n" }
  - complete: { blocked: assessment.json is empty }
  - emit: { artifact: assessment.json, text: '{ "feasible": false }' }
  - complete: { blocked: must say why }
expect:
  status: working
  phase: assess
