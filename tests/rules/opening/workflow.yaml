schema_version: 1
commands:
  probe: [probe]
phases:
  - id: repair
    when: { not: { command_succeeds: probe } }
    prerequisites: [{ command_succeeds: probe }]
  - id: report
