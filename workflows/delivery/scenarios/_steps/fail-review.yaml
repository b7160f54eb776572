# From verification, at tier 1, to a blocked claim of the reviews.
- complete
- emit: { in: self, artifact: self-review.md, text: "- [ ] AC2 has no test.\n" }
- complete: { in: self }
- emit: { in: security, artifact: security-review.md, text: "- [x] No findings.\n" }
- complete: { in: security }
- complete: { blocked: AC2 has no test }
