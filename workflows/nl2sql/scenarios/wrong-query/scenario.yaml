description: >-
  Given a final query that departs from the linking, when the agent claims it, then only a fix or a person gets it through.
requirement: The query is the one that was agreed.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/quick-to-final.yaml
  - emit: { artifact: sql_final.sql, text: select 42 }
  - include: ../_steps/confirm-final.yaml
  - complete: { blocked: The result reads no table }
  - emit: { artifact: sql_final.sql, fixture: repeats-patients.sql }
  - call: { tool: sql.test, returns: The join turns 4 rows of clinic.patients into 5 }
  - include: ../_steps/confirm-final.yaml
  - call:
      tool: reviewer_decide
      args: { title: Accept?, decision: finding_accepted, options: [{ id: Any finding., label: It is harmless }] }
  - answer: { choose: [Any finding.] }
  - complete: { blocked: takes rows of clinic.patients more than once }
  - call:
      tool: reviewer_decide
      args:
        title: Accept?
        decision: finding_accepted
        options:
          [
            {
              id: "count(p.id) takes rows of clinic.patients more than once, in the join of clinic.patients and clinic.procedures.",
              label: Count each procedure,
            },
          ]
  - answer:
      {
        choose:
          [
            "count(p.id) takes rows of clinic.patients more than once, in the join of clinic.patients and clinic.procedures.",
          ],
      }
  - complete
expect: { phase: datamart, decisions: [sql_approved, finding_accepted] }
