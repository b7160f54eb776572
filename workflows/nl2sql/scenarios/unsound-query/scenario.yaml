description: >-
  Given a final query that fails, strays or lacks a yes, when the agent claims it, then each claim is blocked.
requirement: The final query runs, keeps to what was confirmed, and is confirmed itself.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-cte.yaml
  - include: ../_steps/ctes.yaml
  - emit: { path: workspace.yaml, text: "", refused: true }
  - emit: { artifact: preview.json, text: "{}", refused: generated }
  - emit: { artifact: sql_final.sql, text: "" }
  - complete: { blocked: sql_final.sql is empty }
  - emit: { artifact: sql_final.sql, text: select codes from clinic.patients }
  - complete: { blocked: column "codes" does not exist }
  - emit: { artifact: sql_final.sql, text: select item from billing.charges }
  - complete: { blocked: "billing.charges, which is not promoted. Do without it, or ask a reviewer to reopen" }
  - emit: { artifact: sql_final.sql, text: with ablations as (select * from clinic.procedures) select * from ablations }
  - complete: { blocked: differs from ctes/ablations.sql }
  - emit: { artifact: sql_final.sql, text: select code from clinic.patients }
  - complete: { blocked: not confirmed }
expect: { phase: final_sql, status: working }
