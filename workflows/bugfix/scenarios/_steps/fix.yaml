# From implementation to verification, with green tests.
- emit: { path: src/price.js, text: "export const price = (count) => count * (count >= 10 ? 9 : 10);\n" }
- emit: { artifact: cause.md, text: The limit was compared with ">". }
- command: { name: tests, exit: 0 }
- complete
