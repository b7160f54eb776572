# Proves the workflow, and plays its scenarios. It needs no model and no secret.
# Set the repository variable RUNTHROUGH_SOURCE to what npm installs Runthrough from: a git address, or a tarball.
name: Runthrough

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    working-directory: .

env:
  WORKFLOW: .

jobs:
  runthrough:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch itself, and not its merge with the base, is what was approved.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          # Left on, this fails in a project whose package.json names a package manager that the runner lacks.
          package-manager-cache: false
      - name: Install
        env:
          SOURCE: ${{ vars.RUNTHROUGH_SOURCE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/runthrough" "${SOURCE:?Set the variable RUNTHROUGH_SOURCE}"
          echo "$RUNNER_TEMP/runthrough/node_modules/.bin" >> "$GITHUB_PATH"
      - run: runthrough check "$WORKFLOW" --github
      - run: runthrough test "$WORKFLOW" --github
      - name: Hold a run's branch against its ledger
        if: startsWith(github.head_ref, 'runthrough/')
        run: runthrough verify "${GITHUB_HEAD_REF#runthrough/}" --complete
