# From verification to sign-off: green tests, and three reviews that find nothing.
- command: { name: tests, exit: 0 }
- complete
- emit: { in: self, artifact: self-review.md, fixture: no-findings.md }
- complete: { in: self }
- emit: { in: critic, artifact: critic-review.md, fixture: no-findings.md }
- complete: { in: critic }
- emit: { in: security, artifact: security-review.md, fixture: no-findings.md }
- complete: { in: security }
- complete
