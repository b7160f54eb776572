# Checks the workflow, plays its scenarios, and proves each pull request. It needs no model and no secret.
name: Runthrough

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    working-directory: .

env:
  WORKFLOW: .
  # What npm installs Runthrough from: a git address, or a tarball's. It is written here, since forks get no variables.
  SOURCE: ""

jobs:
  runthrough:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch itself, and not GitHub's trial merge, is what was approved. This works for a fork's commit too.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
          # The proof needs the commit at which the branch began.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          # Left on, this fails in a project whose package.json names a package manager that the runner lacks.
          package-manager-cache: false
      - name: Install
        run: |
          npm install --prefix "$RUNNER_TEMP/runthrough" --allow-git=root "${SOURCE:?Set SOURCE at the top of this file}"
          echo "$RUNNER_TEMP/runthrough/node_modules/.bin" >> "$GITHUB_PATH"
      - run: runthrough check "$WORKFLOW" --github
      - run: runthrough test "$WORKFLOW" --github
      # Set up here what the tests need beyond Node, such as Python or a database.
      - name: Install the sandbox
        if: github.event_name == 'pull_request'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Prove the change
        if: github.event_name == 'pull_request'
        env:
          # A change that needs review passes when a person adds this label. After a later push, add it again.
          REVIEWED: ${{ github.event.action == 'labeled' && github.event.label.name == 'tests-reviewed' }}
        run: runthrough prove --github || { [ $? = 3 ] && [ "$REVIEWED" = true ]; }
      - name: Hold a run's branch against its ledger
        if: startsWith(github.head_ref, 'runthrough/')
        run: runthrough verify "${GITHUB_HEAD_REF#runthrough/}" --complete
