description: >-
  Given a tracker that is down, when four phases are approved, then each approval stands and the outage is on record;
  once the tracker is back, it is sent the present label alone.
requirement: A failed effect changes no verdict.
steps:
  - tracker: down
  - include: ../_steps/specify.yaml
  - expect:
      phase: implementation
      labels: [loop:requirements]
      events: [{ event: hook.degraded, hook: label }]
      never: [hook.recovered]
  - tracker: up
  - restart
  - advance
expect:
  status: working
  phases: [requirements, design, test-planning, tasks, implementation]
  labels: [loop:requirements, loop:implementation]
  events:
    - { event: hook.recovered, hook: label }
    - { event: hook.recovered, hook: comment }
