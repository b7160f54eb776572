# From verification, at tier 1, to a blocked claim of the reviews.
- complete
- emit: { in: self, artifact: self-review.md, text: "- [ ] The same limit is in cart.js.\n" }
- complete: { in: self }
- emit: { in: security, artifact: security-review.md, text: "- [x] No findings.\n" }
- complete: { in: security }
- complete: { blocked: cart.js }
