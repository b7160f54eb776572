description: >-
  Given a task, when the two agents agree, a person approves, and the build passes its tests, then a person sees which
  tests passed without the change, and the run completes.
requirement: A person approves the surface before the build, and the result after it.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/propose.yaml
  - expect: { phase: assess, task_document: { contains: Cancelling an unknown order, lacks: QUINCE-7 } }
  - include: ../_steps/assess.yaml
  - expect: { status: awaiting_review, phase: agree }
  - approve
  - expect:
      { phase: build, task_document: { contains: [The new state is in the field, commitment-1], lacks: QUINCE-7 } }
  - include: ../_steps/build.yaml
  - expect: { phase: write-tests, task_document: { contains: [QUINCE-7, SHOP_URL] } }
  - include: ../_steps/write-tests.yaml
  - include: ../_steps/green.yaml
  - expect: { status: awaiting_review, phase: verdict }
  - approve
expect:
  status: complete
  phases: [propose, { skipped: questions }, assess, agree, build, write-tests, verdict]
  locked: [proposal.json, expectations.json, assessment.json, surface.json, verdict.json]
  artifacts:
    verdict.json: { contains: '"passed_at_base": true' }
  never: [gate.blocked]
