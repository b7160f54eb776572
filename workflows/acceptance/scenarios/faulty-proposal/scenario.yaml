description: >-
  Given a proposal with faulty datasets, when it is claimed three times, then it goes back with all its faults twice,
  and the run halts.
requirement: A faulty proposal gets a bounded number of chances.
project: ../_project
task: Let a customer cancel an order.
steps:
  - emit: { artifact: proposal.json, text: "\n" }
  - complete: { blocked: proposal.json is empty }
  - include: ../_steps/propose-faulty.yaml
  - expect:
      { task_document: { contains: ["datasets[0].provided_by", '"E9", which is not proposed', '"E2" has no dataset'] } }
  - include: ../_steps/propose-faulty.yaml
  - expect: { status: working }
  - include: ../_steps/propose-faulty.yaml
expect:
  status: halted
  phases: [propose, propose, propose]
