schema_version: 1
decisions: { table: [choose], filter: [choose], fine: [choose], later: [end] }
phases:
  - { id: intro, advance: auto }
  - id: choose
    artifacts_optional: [query.sql]
  - { id: end }
