steps:
  - include: ../_steps/confirm.yaml
  - emit: { artifact: plan.md, text: "- [x] Drop the table\n" }
  - complete: { blocked: has lapsed }
expect: { phases: [intro, plan, intro] }
