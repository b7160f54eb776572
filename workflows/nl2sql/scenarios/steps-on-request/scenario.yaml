description: >-
  Given CTEs that a person confirmed in the quick tier, when the final query strays from them, then it is blocked.
requirement: A confirmed CTE is read as it was confirmed, in every tier.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/quick-to-linking.yaml
  - include: ../_steps/link.yaml
  - include: ../_steps/ctes.yaml
  - include: ../_steps/write-plain.yaml
  - complete: { blocked: The confirmed CTE ablations is not read }
  - emit: { artifact: sql_final.sql, text: with ablations as (select * from clinic.procedures) table ablations }
  - complete: { blocked: differs from ctes/ablations.sql }
expect: { phase: final_sql }
