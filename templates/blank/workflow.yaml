schema_version: 1

invariants:
  - { before: work, approved: [plan] }

phases:
  # The agent writes a plan, and a person approves it.
  - id: plan
    instructions: prompts/plan.md
    artifacts_out: [plan.md]
    prerequisites:
      - file_has_sections: [plan.md, Goal, Steps]
      - file_has_checkboxes: plan.md

  # The agent changes the project and ticks off the plan, and a person approves the result.
  - id: work
    instructions: prompts/work.md
    writes: ["**"]
    ticks: [plan.md]
    prerequisites:
      - checkboxes_done: plan.md
