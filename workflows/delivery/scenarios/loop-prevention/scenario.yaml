description: >-
  Given an open review, when an agent's comment, a stranger's and a half-hearted one all say LGTM, then nothing moves;
  a reviewer's plain LGTM does.
requirement: Only a reviewer's own, unambiguous comment is a verdict.
steps:
  - include: ../_steps/claim-requirements.yaml
  - comment: { body: "LGTM <!-- runthrough:agent-comment -->" }
  - comment: { body: "/approve <!-- another-bot:agent-comment -->" }
  - comment: { body: LGTM, author: stranger }
  - comment: { body: LGTM once the flag has a short form }
  - advance
  - expect: { status: awaiting_review, phases: [requirements], labels: [loop:requirements] }
  - comment: { body: LGTM }
expect:
  phases: [requirements, design]
  events:
    - { event: comment.ignored, reason: agent_authored }
    - { event: comment.ignored, reason: agent_authored }
    - { event: comment.ignored, reason: unauthorized, actor: stranger }
    - { event: comment.ignored, reason: no_verdict }
    - { event: phase.approved, actor: owner }
