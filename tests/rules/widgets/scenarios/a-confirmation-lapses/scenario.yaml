steps:
  - complete
  - emit: { artifact: query.sql, text: select 1 }
  - include: ../_steps/confirm.yaml
  - answer: { confirm: true }
  - expect: { decisions: [{ type: fine, subject: query.sql }] }
  - emit: { artifact: query.sql, text: select 2 }
  - expect: { decisions: [] }
  - complete: { blocked: has lapsed }
  - emit: { artifact: query.sql, text: select 1 }
  - expect: { decisions: [fine] }
  - include: ../_steps/confirm.yaml
  - answer: { confirm: false, note: Count them instead }
  - expect: { decisions: [], task_document: { contains: Count them instead } }
  - emit: { artifact: query.sql, text: select count(*) }
  - include: ../_steps/confirm.yaml
  - answer: { confirm: true }
  - complete
expect: { status: awaiting_review, decisions: [{ type: fine, rationale: Count them instead }] }
