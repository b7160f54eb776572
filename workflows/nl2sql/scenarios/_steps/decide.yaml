- call:
    tool: reviewer_decide
    args:
      title: Which tables?
      decision: table_promoted
      options:
        - { id: clinic.procedures, label: What was done }
        - { id: clinic.patients, label: To whom }
        - { id: billing.charges, label: What was billed }
- answer: { choose: [clinic.procedures, clinic.patients] }
- call:
    tool: reviewer_decide
    args:
      title: Which values mean an ablation?
      decision: value_grounded
      options:
        - { id: "clinic.procedures.name = 'Catheter ablation'", label: A procedure by catheter }
        - { id: "clinic.procedures.name = 'Cryoablation'", label: A procedure by cold }
        - { id: "billing.charges.item = 'Catheter ablation'", label: A charge }
        - { id: 'clinic."Admissions".reason = ''Planned ablation''', label: The reason for a stay }
- answer: { choose: ["clinic.procedures.name = 'Catheter ablation'", "clinic.procedures.name = 'Cryoablation'"] }
- call:
    tool: reviewer_select
    args:
      title: Count only procedures that took place?
      options:
        - {
            id: approve,
            label: "Yes",
            decision: concept_formula_approved,
            subject: completed procedure,
            detail: "status = 'Done'",
          }
        - {
            id: reject,
            label: "No",
            decision: concept_formula_rejected,
            subject: completed procedure,
            detail: "status = 'Done'",
          }
- answer: { choose: [approve] }
