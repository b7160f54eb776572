# From implementation to verification.
- emit: { path: src/backup.js, text: "export const quiet = process.argv.includes('--quiet');\n" }
- emit: { artifact: tasks.md, fixture: tasks-done.md }
- complete
