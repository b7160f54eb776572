# The self review and the security review, with no findings.
- emit: { in: self, artifact: self-review.md, text: "- [x] No findings.\n" }
- complete: { in: self }
- emit: { in: security, artifact: security-review.md, text: "- [x] No findings.\n" }
- complete: { in: security }
