description: >-
  Given a proposal with an open question, when a person answers it, then the tester proposes again with the answer.
requirement: What the behaviour should be is never guessed.
project: ../_project
task: Let a customer cancel an order.
steps:
  - emit: { artifact: proposal.json, fixture: proposal.json }
  - complete
  - advance
  - expect:
      { status: awaiting_review, phase: questions, artifacts: { questions.json: { contains: once it has shipped } } }
  - request_changes: { note: A shipped order cannot be cancelled. }
  - expect: { phase: propose, task_document: { contains: A shipped order cannot be cancelled. } }
  - include: ../_steps/propose.yaml
expect:
  phases: [propose, questions, propose, { skipped: questions }, assess]
