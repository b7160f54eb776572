steps:
  - complete
  - comment: { body: LGTM once CI is green }
  - advance
expect:
  status: awaiting_review
  events: [{ event: comment.ignored, reason: no_verdict, hint: true }, { event: hook.delivered, hook: comment }]
  never: [{ event: comment.ignored, reason: agent_authored }]
