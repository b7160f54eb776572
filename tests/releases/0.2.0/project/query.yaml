schema_version: 1
name: query
uses: [sql]
decisions:
  sql_approved: [query]
phases:
  - { id: query, artifacts_out: [sql_final.sql], advance: auto }
