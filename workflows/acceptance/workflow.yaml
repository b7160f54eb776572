# A second agent says what it expects before anything is built, and then tests the build without seeing it.
# The project names its components under "tester" in its runthrough.yaml.
schema_version: 1
name: acceptance
uses: [tester]

commands:
  starts: { argv: [runthrough, tester, gate, starts], timeout: 1800 }
  covered: [runthrough, tester, gate, covered]
  suite: { argv: [runthrough, tester, gate, suite], timeout: 3600 }
  baseline: { argv: [runthrough, tester, gate, baseline], timeout: 3600 }

invariants:
  - { before: build, approved: [agree] }
  - { before: complete, approved: [agree, verdict] }

phases:
  - id: propose
    name: Propose expectations
    role: tester
    instructions: prompts/propose.md
    reads: ["**"]
    reads_at: base
    artifacts_out: [proposal.json, expectations.json]
    generated: [expectations.json]
    private: [proposal.json]
    advance: auto
    prerequisites:
      - tester.proposal_holds: proposal.json
    on_blocked: { reopen: propose, attempts: 3 }

  - id: questions
    name: Open questions
    role: none
    when: { tester.asks: proposal.json }
    artifacts_out: [questions.json]
    generated: [questions.json]
    private: [questions.json]
    private_to: tester
    on_changes: propose

  - id: assess
    name: Assess the expectations
    role: implementer
    instructions: prompts/assess.md
    reads: ["**", "!{tester.tests}"]
    reads_at: base
    artifacts_out: [assessment.json]
    private_to: implementer
    advance: auto
    prerequisites:
      - tester.assessment_holds: assessment.json

  - id: agree
    name: Agree the surface
    role: none
    artifacts_out: [surface.json]
    generated: [surface.json]
    prerequisites:
      - tester.agrees: assessment.json
    on_changes: propose
    on_blocked: { reopen: propose, attempts: 3 }

  - id: build
    name: Build
    role: implementer
    instructions: prompts/build.md
    reads: ["**", "!{tester.tests}"]
    writes: ["**", "!{tester.tests}"]
    shell: true
    private_to: implementer
    advance: auto
    prerequisites:
      - command_succeeds: starts

  - id: write-tests
    name: Write the tests
    role: tester
    instructions: prompts/write-tests.md
    reads: ["{tester.tests}"]
    writes: ["{tester.tests}"]
    shell: true
    artifacts_optional: [judgements.json]
    private: [judgements.json]
    advance: auto
    prerequisites:
      - command_succeeds: covered

  - id: verdict
    name: Verdict
    role: none
    artifacts_out: [verdict.json]
    generated: [verdict.json]
    private: [verdict.json]
    private_to: tester
    prerequisites:
      - tester.suite_passes: surface.json
    on_changes: build
    on_blocked: { reopen: build, attempts: 3 }
