# From verification to a critic review with an open finding.
- complete
- emit: { artifact: self-review.md, text: "- [x] No findings.\n" }
- complete
- emit: { artifact: critic-review.md, text: "" }
- complete: { blocked: is empty }
- expect: { status: working, phase: critic-review }
- emit: { artifact: critic-review.md, text: "- [ ] AC2 has no test.\n" }
- complete: { blocked: AC2 has no test }
