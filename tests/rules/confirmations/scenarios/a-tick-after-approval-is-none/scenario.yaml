steps:
  - include: ../_steps/confirm.yaml
  - complete
  - emit: { artifact: plan.md, text: "- [x] Drop the table\n" }
expect: { decisions: [fine] }
