# The database that nl2sql asks. This one is a small made-up clinic, held in memory.
schema_version: 1
relational:
  transport: embedded
  load: [clinic.sql]
  # No search, prompt or query reaches these, even through a view.
  exclude: [audit.*, patients.tax_code]

# For a server, put this in its place, and set the variable in .env:
# relational:
#   transport: direct
#   url: ${DATABASE_URL}

evidence:
  path: evidence
  formulas: formulas

execution:
  allow: [cte_test, explain, preview, aggregate, export]
  max_preview_rows: 20
  statement_timeout_ms: 30000
