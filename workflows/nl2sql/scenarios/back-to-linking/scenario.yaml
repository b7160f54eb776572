description: >-
  Given confirmed CTEs, when a person goes back to the linking, then nothing built on the old one is left.
requirement: A way back leaves nothing stale.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/to-cte.yaml
  - emit: { artifact: cte_plan.json, text: '{ "ctes": [{ "name": "ablations" }] }' }
  - emit: { artifact: ctes/ablations.sql, text: select * from clinic.procedures }
  - call: { tool: sql.test, returns: It gives 10 rows. }
  - include: ../_steps/confirm-cte.yaml
  - reopen: { phase: schema_linking, note: Look at the values again. }
  - expect:
      artifacts: { cte_plan.json: absent, ctes/ablations.sql: absent, cte_tests.json: absent }
      decisions:
        - term_clarified
        - question_rewritten
        - table_promoted
        - table_promoted
        - value_grounded
        - value_grounded
        - concept_formula_approved
  - complete
  - request_changes: { note: Say why the charges are left out. }
  - expect: { phase: schema_linking, task_document: { contains: Say why the charges are left out. } }
  - include: ../_steps/link.yaml
  - include: ../_steps/ctes.yaml
expect:
  phases:
    [
      clarify,
      memory,
      rewrite,
      schema_linking,
      synthesis,
      cte,
      schema_linking,
      schema_linking,
      synthesis,
      cte,
      final_sql,
    ]
