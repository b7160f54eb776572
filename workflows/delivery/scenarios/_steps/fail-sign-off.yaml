# From verification to a sign-off at which the tests have turned red.
- command: { name: tests, exit: 0 }
- complete
- include: two-reviews.yaml
- command: { name: tests, exit: 1 }
- complete: { blocked: tests failed }
