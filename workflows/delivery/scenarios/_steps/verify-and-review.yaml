# From verification to sign-off: green tests, and three reviews that find nothing.
- command: { name: tests, exit: 0 }
- complete
- emit: { artifact: self-review.md, fixture: no-findings.md }
- complete
- emit: { artifact: critic-review.md, fixture: no-findings.md }
- complete
- emit: { artifact: security-review.md, fixture: no-findings.md }
- complete
