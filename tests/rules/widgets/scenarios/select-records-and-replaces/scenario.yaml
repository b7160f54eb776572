steps:
  - call:
      tool: reviewer_select
      args: { title: Early, decision: table, options: [{ id: a, label: A }] }
      refused: not allowed in the phase intro
  - complete
  - include: ../_steps/offer.yaml
  - answer: { choose: [c], refused: not an option }
  - answer: { choose: [a, b], refused: exactly one }
  - answer: { confirm: true, refused: does not fit }
  - answer: { choose: [a], author: stranger, refused: not a reviewer }
  - reply: { text: a, refused: a widget is }
  - comment: { body: a }
  - answer: { control: exit }
  - restart
  - expect: { status: awaiting_input, decisions: [] }
  - answer: { choose: [a], note: It has the dates }
  - expect: { decisions: [{ type: table, subject: orders, detail: Orders, rationale: It has the dates }] }
  - include: ../_steps/offer.yaml
  - answer: { choose: [b] }
  - answer: { choose: [a], refused: working }
expect: { decisions: [{ type: table, subject: b }], task_document: { contains: "table: b", lacks: orders } }
