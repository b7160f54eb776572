# From the reviews of a tier 1 run to sign-off.
- emit: { in: self, artifact: self-review.md, fixture: no-findings.md }
- complete: { in: self }
- emit: { in: security, artifact: security-review.md, fixture: no-findings.md }
- complete: { in: security }
- complete
