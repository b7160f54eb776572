# From a question to reviewed SQL. The agent does the legwork, and a person decides each meaning.
# The project describes its database in workspace.yaml. The agent reads no file of the project, so it sees no key.
schema_version: 1
name: nl2sql
uses: [sql]

decisions:
  term_clarified: [clarify]
  memory_applied: [memory]
  question_rewritten: [rewrite]
  table_promoted: [schema_linking]
  value_grounded: [schema_linking]
  concept_formula_approved: [schema_linking]
  concept_formula_rejected: [schema_linking]
  cte_approved: [cte]
  sql_approved: [final_sql]
  datamart_requested: [datamart]
  datamart_declined: [datamart]

invariants:
  - { before: final_sql, approved: [clarify, schema_linking, synthesis] }

phases:
  # A clear question needs no decision, so this rests on the person's review alone, as `check` will tell you.
  - id: clarify
    name: Clarify the question
    instructions: prompts/clarify.md
    reads: []

  - id: memory
    name: Earlier decisions
    instructions: prompts/memory.md
    reads: []
    artifacts_optional: [recalled.json]
    generated: [recalled.json]
    advance: auto_if_empty
    # For when the store is down.
    skippable: true
    prerequisites:
      - sql.memory_exists: memory_applied

  - id: rewrite
    name: Rewrite the question
    instructions: prompts/rewrite.md
    reads: []
    artifacts_out: [question.md]
    advance: auto
    prerequisites:
      - file_has_sections: [question.md, Assumptions]
      - file_confirmed: [question.md, question_rewritten]

  - id: schema_linking
    name: Link it to the schema
    instructions: prompts/schema_linking.md
    reads: []
    artifacts_out: [schema_linking.json]
    prerequisites:
      - file_validates: [schema_linking.json, sql.linking]

  - id: synthesis
    name: The linking as a whole
    role: none
    prerequisites:
      - sql.linking_exists: schema_linking.json
      - sql.linking_agrees: schema_linking.json
    on_changes: schema_linking
    on_blocked: { reopen: schema_linking, attempts: 3 }

  - id: cte
    name: Build it in steps
    instructions: prompts/cte.md
    reads: []
    artifacts_optional: [cte_plan.json, ctes/, cte_tests.json]
    generated: [cte_tests.json]
    private: [cte_tests.json]
    advance: auto
    skippable: true
    prerequisites:
      - sql.ctes_run: cte_plan.json
      - any:
          - file_confirmed: [ctes/, cte_approved]
          - not: { file_exists: ctes/ }

  - id: final_sql
    name: The final query
    instructions: prompts/final_sql.md
    reads: []
    artifacts_out: [sql_final.sql, preview.json]
    generated: [preview.json]
    private: [preview.json]
    advance: auto
    prerequisites:
      - sql.runs: sql_final.sql
      - sql.uses_promoted: sql_final.sql
      - any:
          - sql.uses_confirmed: sql_final.sql
          - phase_skipped: cte
      - file_confirmed: [sql_final.sql, sql_approved]

  - id: datamart
    name: Keep the result
    instructions: prompts/datamart.md
    reads: []
    artifacts_optional: [datamart.sql, export.csv]
    generated: [datamart.sql, export.csv]
    private: [export.csv]
    # The whole result is for people, and goes to no model.
    private_to: none
    advance: auto
    prerequisites:
      - any:
          - decision_exists: datamart_requested
          - decision_exists: datamart_declined
      - not:
          all:
            - decision_exists: datamart_requested
            - decision_exists: datamart_declined
