description: >-
  Given that each role asks a person something, when the other role takes over, then it sees neither question nor reply.
requirement: A question may quote a dataset or the build, so it stays with the role that asked.
project: ../_project
task: Let a customer cancel an order.
steps:
  - ask: { question: May the order be called SLOE? }
  - reply: { text: Call it SLOE. }
  - include: ../_steps/propose.yaml
  - expect: { phase: assess, task_document: { lacks: SLOE } }
  - ask: { question: May I reuse the class MEDLAR? }
  - reply: { text: Reuse MEDLAR. }
  - include: ../_steps/assess.yaml
  - approve
  - include: ../_steps/build.yaml
expect:
  phase: write-tests
  task_document: { contains: Call it SLOE., lacks: MEDLAR }
