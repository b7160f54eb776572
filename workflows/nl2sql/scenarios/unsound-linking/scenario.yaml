description: >-
  Given a linking that names what is not there or was not decided, when the agent claims it, then no person sees it.
requirement: The linking names only what exists, and agrees with the decisions.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-linking.yaml
  - emit: { path: workspace.yaml, text: "", refused: true }
  - complete: { blocked: schema_linking.json is missing }
  - emit: { artifact: schema_linking.json, text: '{ "tables": [] }' }
  - complete: { blocked: does not fit }
  - call:
      tool: reviewer_decide
      args:
        { title: Which tables?, decision: table_promoted, options: [{ id: clinic.procedures, label: What was done }] }
  - answer: { choose: [clinic.procedures] }
  - emit:
      {
        artifact: schema_linking.json,
        text: '{ "candidates": [{ "table": "clinic.procedures", "columns": ["stat"] }] }',
      }
  - complete: { blocked: Did you mean clinic.procedures.status? }
  - emit: { artifact: schema_linking.json, text: '{ "candidates": [{ "table": "billing.charges" }] }' }
  - call: { tool: sql.test, returns: "table_promoted: clinic.procedures is not in the linking" }
  - complete: { blocked: no table_promoted with that subject stands }
expect: { status: working, phase: schema_linking }
