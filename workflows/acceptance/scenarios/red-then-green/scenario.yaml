description: >-
  Given a red verdict, when the run goes back, then the implementer learns only the failed expectation, the tester
  gets the output, and the fixed build goes to review.
requirement: The implementer never sees the tests or the datasets.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/agree.yaml
  - ask: { question: "Is MEDLAR-3 a fit name for the lock?" }
  - reply: { text: It is. }
  - include: ../_steps/red.yaml
  - expect:
      phase: build
      task_document: { contains: "E1 failed: Cancelling an open order", lacks: [QUINCE-7, cancel.test.mjs] }
  - include: ../_steps/build.yaml
  - expect: { phase: write-tests, task_document: { contains: QUINCE-7 can be cancelled, lacks: MEDLAR-3 } }
  - emit:
      artifact: judgements.json
      text: '{ "judgements": [{ "expectation": "E1", "fault": "implementation" }] }'
  - complete
  - include: ../_steps/green.yaml
  - request_changes: { note: Name the lock better. }
expect:
  phases:
    [propose, { skipped: questions }, assess, agree, build, write-tests, verdict, build, write-tests, verdict, build]
