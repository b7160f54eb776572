description: >-
  Given a clear question, when the person approves the linking and the query, then the run needs nothing more.
requirement: A plain question takes two interruptions.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/quick-to-final.yaml
  - include: ../_steps/final.yaml
  - complete
expect:
  status: complete
  decisions: [sql_approved]
  phases: [clarify, memory, rewrite, schema_linking, synthesis, cte, final_sql, datamart]
  artifacts: { preview.json: { contains: P-005 }, export.csv: absent }
