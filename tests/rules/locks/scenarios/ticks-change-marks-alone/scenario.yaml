steps:
  - include: ../_steps/approve-spec.yaml
  - emit: { artifact: spec.md, text: "# Spec\n\n- [x] One\n\n```\n- [ ] Code\n```\n", refused: only its checkbox marks }
  - emit: { artifact: spec.md, text: "# Spec\n\n- [ ] One\n- [ ] Two\n\n```\n- [x] Code\n```\n", refused: true }
  - emit: { artifact: spec.md, text: "# Spec\n\n- [x] One\n- [ ] Two\n\n```\n- [ ] Code\n```\n" }
  - expect: { locked: [spec.md], artifacts: { spec.md: { contains: "status: approved" } } }
  - remove: { artifact: spec.md }
  - restore
expect:
  artifacts: { spec.md: { contains: ["[x] One", "[ ] Two", "status: approved"] } }
