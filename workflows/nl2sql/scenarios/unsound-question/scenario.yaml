description: >-
  Given a rewritten question, when it lacks its assumptions or a yes, then the run stays there.
requirement: A person confirms the question with its assumptions.
project: ../../project
tier: careful
task: Which patients had an ablation in 2025?
steps:
  - emit: { path: workspace.yaml, text: "", refused: true }
  - call: { tool: sql.query, args: { sql: delete from clinic.patients }, refused: Only a SELECT }
  - call: { tool: sql.query, args: { sql: select tax_code from clinic.patients }, refused: not in this workspace }
  - complete
  - request_changes: { note: Ask me what an ablation is. }
  - include: ../_steps/clarify.yaml
  - skip
  - emit: { path: workspace.yaml, text: "", refused: true }
  - complete: { blocked: question.md is missing }
  - emit: { artifact: question.md, text: Who had an ablation in 2025? }
  - call:
      {
        tool: reviewer_confirm,
        args: { title: Is this your question?, artifact: question.md, decision: question_rewritten },
      }
  - answer: { confirm: true }
  - complete: { blocked: Assumptions }
  - retract: { type: question_rewritten }
  - emit: { artifact: question.md, text: "Who had an ablation in 2025?\n\n## Assumptions\n\nNone.\n" }
  - complete: { blocked: not confirmed }
expect: { phase: rewrite, status: working }
