description: >-
  Given a query whose rows change, when it is confirmed and exported, then the person sees the new rows each time.
requirement: What was seen is what is kept.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/quick-to-final.yaml
  - emit: { artifact: sql_final.sql, fixture: changing.sql }
  - include: ../_steps/confirm-final.yaml
  - complete: { blocked: Its rows are not those that the reviewer confirmed }
  - complete: { blocked: Its rows are not those that the reviewer confirmed }
  - include: ../_steps/confirm-final.yaml
  - complete
  - include: ../_steps/offer-datamart.yaml
  - answer: { choose: [keep] }
  - complete
  - expect: { status: awaiting_review }
  - request_changes: { note: Export it once more. }
  - complete
  - approve
expect: { status: complete }
