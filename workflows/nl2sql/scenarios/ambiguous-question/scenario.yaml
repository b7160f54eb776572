description: >-
  Given an unclear value and a formula, when they are asked together, then the linking must have what was picked.
requirement: An ambiguous value and a formula take at most four interruptions, with what is kept.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/remember.yaml
  - include: ../_steps/quick-to-linking.yaml
  - expect: { task_document: { contains: Not those for tumours } }
  - call:
      tool: reviewer_decide
      args:
        title: Which of these do you mean?
        options:
          - { id: "clinic.procedures.name = 'Cryoablation'", label: A procedure, decision: value_grounded }
          - { id: "billing.charges.item = 'Cryoablation'", label: A charge, decision: value_grounded }
          - {
              id: in 2025,
              label: The day it was done,
              decision: concept_formula_approved,
              detail: extract(year from performed_on) = 2025,
            }
  - answer: { choose: ["clinic.procedures.name = 'Cryoablation'", in 2025] }
  - include: ../_steps/write-linking.yaml
  - complete: { blocked: "concept_formula_approved: in 2025 is not in the linking" }
  - emit: { artifact: schema_linking.json, fixture: linking-with-year.json }
  - complete
  - approve
  - advance
  - complete
  - include: ../_steps/final.yaml
  - expect: { task_document: { contains: "## New formulas\n\n- in 2025" } }
  - call:
      tool: reviewer_decide
      args:
        title: What do you want to keep?
        options:
          - { id: query, label: The query, decision: query_saved }
          - { id: in 2025, label: The formula, decision: formula_saved }
          - { id: in 2024, label: A formula that the linking lacks, decision: formula_saved }
  - answer: { choose: [query, in 2025, in 2024] }
  - complete: { blocked: The linking has no formula for in 2024 }
  - retract: { type: formula_saved, subject: in 2024 }
  - call: { tool: sql.search, args: { text: in 2025, kind: formula }, returns: "in 2025 (approved" }
  - call: { tool: sql.search, args: { text: ablation by cold, kind: memory }, returns: with ablations as }
  - complete
expect: { status: complete }
