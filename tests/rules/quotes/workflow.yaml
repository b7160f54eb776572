schema_version: 1
uses: [./verdict.mjs]
phases:
  - { id: propose, role: tester, artifacts_out: [data.md], private: [data.md], advance: auto }
  - { id: tidy, when: { checkboxes_done: data.md } }
  - id: build
    prerequisites:
      - checkboxes_done: data.md
      - verdict.green: data.md
