description: >-
  Given each phase with an agent, when the agent writes outside its own part, then the write is refused.
requirement: Nobody builds before the agreement, the implementer writes no acceptance test, and the tester writes nothing else.
project: ../_project
task: Let a customer cancel an order.
steps:
  - emit: { path: tests/acceptance/early.test.mjs, text: Too early, refused: true }
  - emit: { artifact: expectations.json, text: "[]", refused: generated }
  - include: ../_steps/propose.yaml
  - emit: { path: src/early.js, text: Too early, refused: true }
  - include: ../_steps/assess.yaml
  - approve
  - emit: { path: tests/acceptance/own.test.mjs, text: My own test, refused: true }
  - include: ../_steps/build.yaml
  - emit: { path: src/cancel.js, text: A fix of my own, refused: true }
expect:
  phase: write-tests
