steps:
  - emit: { artifact: promise.md, text: A public promise. }
  - emit: { path: runs/scenario/data.md, text: "- [ ] Secret rows\n" }
  - call: { tool: complete, blocked: true, returns: Secret rows }
expect:
  task_document: { contains: ["open checkbox: Secret rows", .runthrough/runs/scenario/private/data.md] }
  artifacts:
    data.md: { contains: Secret rows }
    execution-log.md: { contains: It must be so that data.md has a checkbox, lacks: Secret }
