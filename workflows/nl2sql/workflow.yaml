# From a question to reviewed SQL. The agent does the legwork, and a person decides each meaning.
# The project describes its database in workspace.yaml. The agent reads no file of the project, so it sees no key.
schema_version: 1
name: nl2sql
uses: [sql]

# In quick, the person approves the linking and the final query, and is asked only what is unclear.
# In careful, they also decide each table, value, formula and step by itself.
default_tier: quick
tiers:
  quick: { auto_approve: [clarify, memory] }
  careful: {}

decisions:
  term_clarified: [clarify]
  memory_applied: [memory]
  question_rewritten: [rewrite]
  table_promoted: [schema_linking]
  value_grounded: [schema_linking]
  concept_formula_approved: [schema_linking]
  concept_formula_rejected: [schema_linking]
  cte_approved: [cte]
  finding_accepted: [final_sql]
  sql_approved: [final_sql]
  query_saved: [datamart]
  formula_saved: [datamart]
  datamart_requested: [datamart]
  datamart_declined: [datamart]

invariants:
  - { before: final_sql, approved: [schema_linking] }
  - { before: final_sql, approved: [clarify], tiers: [careful] }
  - { before: datamart, approved: [final_sql] }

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
      - any:
          - tier: quick
          - file_confirmed: [question.md, question_rewritten]

  - id: schema_linking
    name: Link it to the schema
    instructions: prompts/schema_linking.md
    reads: []
    artifacts_out: [schema_linking.json]
    prerequisites:
      - file_validates: [schema_linking.json, sql.linking]
      - sql.linking_exists: schema_linking.json
      - sql.linking_has_decisions: schema_linking.json
      - any:
          - tier: quick
          - sql.linking_agrees: schema_linking.json

  # An approval may come days after the claim, so the linking is tested against the database once more.
  - id: synthesis
    name: The linking as a whole
    role: none
    advance: auto
    prerequisites:
      - sql.linking_exists: schema_linking.json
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
      - sql.verified: sql_final.sql
      - any:
          - tier: quick
          - sql.uses_promoted: sql_final.sql
      - any:
          - all:
              - tier: quick
              - not: { file_exists: ctes/ }
          - phase_skipped: cte
          - sql.uses_confirmed: sql_final.sql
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
    review_if: { sql.export_changed: export.csv }
    prerequisites:
      - sql.saved: sql_final.sql
      - any:
          - tier: quick
          - decision_exists: datamart_requested
          - decision_exists: datamart_declined
      - not:
          all:
            - decision_exists: datamart_requested
            - decision_exists: datamart_declined
