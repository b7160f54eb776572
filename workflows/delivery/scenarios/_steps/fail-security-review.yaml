# From verification to a security review with an open finding.
- complete
- emit: { artifact: self-review.md, text: "- [x] No findings.\n" }
- complete
- emit: { artifact: security-review.md, text: "" }
- complete: { blocked: is empty }
- expect: { status: working, phase: security-review }
- emit: { artifact: security-review.md, text: "- [ ] AC2 has no test.\n" }
- complete: { blocked: AC2 has no test }
