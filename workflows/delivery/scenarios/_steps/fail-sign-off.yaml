# From verification to a sign-off at which the tests have turned red.
- command: { name: tests, exit: 0 }
- complete
- emit: { artifact: self-review.md, text: "- [x] No findings.\n" }
- complete
- emit: { artifact: security-review.md, text: "- [x] No findings.\n" }
- complete
- command: { name: tests, exit: 1 }
- complete: { blocked: tests failed }
