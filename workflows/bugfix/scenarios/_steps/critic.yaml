# The critic review, with no findings.
- emit: { in: critic, artifact: critic-review.md, text: "- [x] No findings.\n" }
- complete: { in: critic }
