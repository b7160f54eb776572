steps:
  - include: ../_steps/approve-spec.yaml
  - expect: { artifacts: { spec.md: { contains: "status: approved" }, cases/a.txt: { lacks: status } } }
  - edit: { artifact: spec.md, text: "# Spec\r\n\r\n- [ ] One\r\n- [ ] Two\r\n\r\n```\r\n- [ ] Code\r\n```" }
  - complete
expect: { status: awaiting_review, locked: [spec.md] }
