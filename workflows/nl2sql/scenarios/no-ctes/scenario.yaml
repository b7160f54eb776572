description: >-
  Given an empty cte phase, when the query is confirmed and a datamart declined, then the run ends with no export.
requirement: A simple query needs no steps, and the person chooses once whether to keep it.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-cte.yaml
  - complete
  - emit: { artifact: sql_final.sql, text: with own as (select 1) select * from own }
  - complete: { blocked: The CTE own was not confirmed }
  - include: ../_steps/write-plain.yaml
  - include: ../_steps/confirm-final.yaml
  - complete
  - emit: { path: workspace.yaml, text: "", refused: true }
  - complete: { blocked: true }
  - include: ../_steps/offer-datamart.yaml
  - answer: { choose: [keep] }
  - call:
      tool: reviewer_select
      args: { title: Or rather not?, options: [{ id: drop, label: The query is enough, decision: datamart_declined }] }
  - answer: { choose: [drop] }
  - complete: { blocked: true }
  - retract: { type: datamart_requested }
  - complete
expect:
  status: complete
  artifacts: { datamart.sql: absent, export.csv: absent, cte_tests.json: absent }
