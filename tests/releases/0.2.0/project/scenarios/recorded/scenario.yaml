schema_version: 1
description: A recording of the run "complete", up to entry 15.
project: project
task: Count the towns
tier: full
reviewers: [lead]
steps:
  - ask: {question: Which year?}
  - reply: {text: "2025"}
  - call:
      tool: reviewer_select
      args:
        title: What is a town?
        options: [{id: town, label: A town has a council, detail: Villages are left out}]
        decision: term_clarified
  - answer: {choose: [town]}
  - emit: {artifact: plan.md, fixture: plan.md}
  - complete
  - approve
  - skip
  - command: {name: tests, exit: 0}
  - emit: {artifact: plan.md, fixture: plan-2.md}
  - complete
  - approve
expect:
  status: complete
  phase: build
  phases: [plan, notes, {skipped: notes}, build]
  decisions: [{type: term_clarified, subject: town}]
  events:
    - run.started
    - {event: phase.entered, phase: plan}
    - {event: session.awaiting_input, phase: plan}
    - {event: session.reply_delivered, phase: plan}
    - {event: widget.presented, phase: plan}
    - {event: widget.answered, phase: plan}
    - {event: decision.recorded, phase: plan, type: term_clarified}
    - {event: review.requested, phase: plan}
    - {event: phase.approved, phase: plan, auto: false}
    - {event: phase.entered, phase: notes}
    - {event: phase.skipped, phase: notes, via: reviewer}
    - {event: phase.entered, phase: build}
    - {event: review.requested, phase: build}
    - {event: phase.approved, phase: build, auto: false}
    - run.completed
