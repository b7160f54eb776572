description: >-
  Given a column that is gone when the linking is approved, when it is tested again, then it goes back, and the third time halts the run.
requirement: No query is built on a linking that has stopped being true.
project: ../../project
task: Which patients had an ablation in 2025?
steps:
  - include: ../_steps/quick-to-linking.yaml
  - include: ../_steps/write-linking.yaml
  - include: ../_steps/lose-a-column.yaml
  - expect: { status: working, phase: schema_linking }
  - include: ../_steps/lose-a-column.yaml
  - include: ../_steps/lose-a-column.yaml
expect: { status: halted, phase: synthesis }
