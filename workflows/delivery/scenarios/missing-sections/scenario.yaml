description: >-
  Given documents that each leave out one section, when they are claimed, then the gate names the section that is
  missing.
requirement: Every section that a prompt asks for is one that its gate requires.
steps:
  - emit: { artifact: requirements.md, text: "# Acceptance criteria\nIt SHALL be quiet.\n# Out of scope\nLogs.\n" }
  - complete: { blocked: no section "Goal" }
  - include: ../_steps/claim-requirements.yaml
  - approve
  - emit: { artifact: design.md, text: "# Alternatives\nNone.\n# Risks\nNone.\n" }
  - complete: { blocked: no section "Approach" }
  - emit: { artifact: design.md, text: "# Approach\nA flag.\n# Risks\nNone.\n" }
  - complete: { blocked: no section "Alternatives" }
  - emit: { artifact: design.md, text: "# Approach\nA flag.\n# Alternatives\nNone.\n" }
  - complete: { blocked: no section "Risks" }
  - emit: { artifact: design.md, text: "# Approach\nA flag.\n# Alternatives\nNone.\n# Risks\nNone.\n" }
  - complete
  - approve
  - emit: { artifact: testing-plan.md, text: "# Not tested\nCron.\n" }
  - complete: { blocked: no section "Tests" }
  - emit: { artifact: testing-plan.md, text: "# Tests\nOne for each criterion.\n" }
  - complete: { blocked: no section "Not tested" }
expect:
  status: working
  phases: [requirements, design, test-planning]
