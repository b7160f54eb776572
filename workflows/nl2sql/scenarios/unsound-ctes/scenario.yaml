description: >-
  Given CTEs that fail, stray or lack a yes, when the agent claims them, then each claim is blocked.
requirement: Each CTE runs on the promoted tables, and is confirmed.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-cte.yaml
  - emit: { path: workspace.yaml, text: "", refused: true }
  - emit: { artifact: cte_tests.json, text: '{ "ctes": [] }', refused: generated }
  - emit: { artifact: cte_plan.json, text: '{ "ctes": [{ "name": "ablations" }] }' }
  - complete: { blocked: "ctes/ablations.sql: It is missing." }
  - emit: { artifact: ctes/ablations.sql, text: select * from billing.charges }
  - complete: { blocked: "billing.charges, which is not promoted" }
  - emit: { artifact: ctes/ablations.sql, text: "select 1 / (id - 10) from clinic.procedures" }
  - complete: { blocked: division by zero }
  - emit: { artifact: ctes/ablations.sql, text: select * from clinic.procedures }
  - complete: { blocked: not confirmed }
expect: { phase: cte, status: working }
