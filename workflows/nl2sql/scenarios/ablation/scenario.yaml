description: >-
  Given the clinic, when a person decides each meaning, then the query and its export have just the right patients.
requirement: The person decides each meaning, and the rows come from our own run.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - expect: { task_document: { contains: two kinds of ablation, lacks: billing.charges } }
  - call:
      { tool: sql.search, args: { text: ablaton, kind: values }, returns: "billing.charges.item = 'Catheter ablation'" }
  - call:
      tool: reviewer_select
      args:
        title: What counts as an ablation?
        decision: term_clarified
        options: [{ id: catheter, label: By catheter, subject: ablation }]
  - answer: { other: Those by cold count too. }
  - include: ../_steps/clarify.yaml
  - complete
  - include: ../_steps/rewrite.yaml
  - call: { tool: sql.search, args: { text: had an ablation, kind: formula }, returns: completed procedure }
  - call: { tool: sql.schema, args: { tables: [procedures] }, returns: "one of 'Planned', 'Done', 'Cancelled'" }
  - include: ../_steps/decide.yaml
  - include: ../_steps/link.yaml
  - expect: { task_document: { contains: "### clinic.patients", lacks: ["### billing", tax_code] } }
  - include: ../_steps/ctes.yaml
  - include: ../_steps/final.yaml
  - include: ../_steps/offer-datamart.yaml
  - answer: { choose: [keep] }
  - complete
expect:
  status: complete
  phases: [clarify, memory, rewrite, schema_linking, synthesis, cte, final_sql, datamart]
  events:
    - { event: decision.recorded, type: term_clarified, rationale: Those by cold count too. }
    - { event: phase.approved, phase: memory, auto: true }
    - { event: decision.recorded, type: concept_formula_approved }
  artifacts:
    datamart.sql: { contains: 'create view "ablations_2025" ("code", "ablations") as' }
    export.csv: { contains: "code,ablations\nP-001,2\nP-002,1\nP-005,1\n" }
  task_document: { lacks: "P-001,2" }
