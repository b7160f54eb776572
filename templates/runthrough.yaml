# This project's settings. Every key is optional.

# Those whose comments on a tracker count. The person at the terminal is always a reviewer.
reviewers: []

# The agent program that "run", "work" and "review --run-agents" start:
# agent: claude-code

# Commands that replace the workflow's of the same name:
# commands:
#   tests: [python, -m, pytest]
#   setup: [make, install]

# What the sandbox opens for tests and the agent's shell:
# sandbox:
#   ports: [5432]
#   read: [.env.test]

# The components that the acceptance workflow starts and tests:
# tester:
#   components:
#     app: { tests: tests/acceptance/, start: [npm, start] }

# The database that the nl2sql workflow asks, if its file is not workspace.yaml:
# sql:
#   workspace: warehouse/workspace.yaml
