- include: build.yaml
- include: write-tests.yaml
- command:
    name: suite
    exit: 1
    output: |2
        | [E1] cancel.test.mjs::QUINCE-7 can be cancelled (assertion)
      E1 FAILED (assertion)
      E2 PASSED
      1 passed, 1 failed
- advance: { blocked: E1 failed }
