# This project's settings. Every key is optional.

# Those whose comments on a tracker count. The person at the terminal is always a reviewer.
reviewers: []

# Commands that replace the workflow's of the same name:
# commands:
#   tests: [python, -m, pytest]
