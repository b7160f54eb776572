description: >-
  Given that a person skips the CTEs, when the final query has its own, then it passes.
requirement: A person may do without the steps.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-cte.yaml
  - skip
  - include: ../_steps/final.yaml
expect:
  phase: datamart
  artifacts: { preview.json: { contains: P-005 } }
