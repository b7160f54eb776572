steps:
  - emit: { artifact: data.md, text: "- [ ] Secret rows\n" }
  - complete
  - call: { tool: complete, blocked: Secret rows, returns: E1 failed for the agent. }
expect:
  phases: [propose, { skipped: tidy }, build]
  task_document: { contains: [It must be so that data.md has a checkbox, E1 failed for the agent.], lacks: Secret }
  artifacts: { execution-log.md: { contains: Skipped tidy, lacks: Secret } }
