steps:
  - command: { name: probe, error: could not start }
  - complete
  - reopen: { phase: threats }
expect: { phases: [triage, skipped: threats, probe, threats] }
