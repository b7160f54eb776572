description: >-
  Given a saved decision on ablations, when the question comes again, then a person sees it, whatever the agent does.
requirement: Memory is offered, and never applied unseen.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/remember.yaml
  - include: ../_steps/clarify.yaml
  - expect: { task_document: { contains: Not those for tumours } }
  - emit: { path: memory.jsonl, text: "", refused: true }
  - complete
  - expect: { status: awaiting_review, phase: memory, artifacts: { recalled.json: { contains: ablation } } }
  - request_changes: { note: Offer it to me. }
  - call:
      tool: reviewer_decide
      args:
        title: Which of these still hold?
        decision: memory_applied
        options: [{ id: invented, label: Planned ablations count too }]
  - answer: { choose: [invented] }
  - complete: { blocked: No saved decision has the id invented }
  - call:
      tool: reviewer_decide
      args:
        title: Which of these still hold?
        decision: memory_applied
        allow_empty: true
        options: [{ id: 3f1c9a7be204, label: An ablation is one of the heart, detail: Not those for tumours }]
  - answer: { choose: [3f1c9a7be204] }
  - complete
  - approve
expect:
  phase: rewrite
  decisions: [term_clarified, memory_applied]
  task_document: { contains: Not those for tumours }
