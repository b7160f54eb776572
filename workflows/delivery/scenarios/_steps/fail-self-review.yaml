# From verification to a self review with an open finding.
- complete
- emit: { artifact: self-review.md, text: "" }
- complete: { blocked: is empty }
- expect: { status: working, phase: self-review }
- emit: { artifact: self-review.md, text: "- [ ] AC2 has no test.\n" }
- complete: { blocked: AC2 has no test }
