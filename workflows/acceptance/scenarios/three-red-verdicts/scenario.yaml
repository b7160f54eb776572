description: >-
  Given a build that stays wrong, when the verdict is red for the third time, then the run halts.
requirement: There are three attempts at most.
project: ../_project
task: Let a customer cancel an order.
steps:
  - include: ../_steps/agree.yaml
  - include: ../_steps/red.yaml
  - include: ../_steps/red.yaml
  - expect: { status: working, phase: build }
  - include: ../_steps/red.yaml
expect:
  status: halted
  phase: verdict
