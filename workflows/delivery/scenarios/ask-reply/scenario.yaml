description: >-
  Given a ticket that leaves something open, when the agent asks, then the run waits until a reviewer replies,
  and the reply reaches the agent.
requirement: While a question is open, the agent can neither write nor claim.
steps:
  - ask: { question: Should --quiet hide errors too? }
  - expect: { status: awaiting_input }
  - emit: { artifact: requirements.md, text: A guess., refused: awaiting_input }
  - complete: { refused: awaiting_input }
  - restart
  - comment: { body: "No: errors must still be shown." }
expect:
  status: working
  phases: [requirements]
  events:
    - { event: session.awaiting_input, question: Should --quiet hide errors too? }
    - { event: session.reply_delivered, actor: owner }
  task_document: { contains: "No: errors must still be shown." }
