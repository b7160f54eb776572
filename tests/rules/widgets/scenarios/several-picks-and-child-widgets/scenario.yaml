steps:
  - complete
  - call:
      tool: reviewer_decide
      args:
        title: Which filters?
        decision: filter
        options:
          - { id: year, label: Year, opens: { widget: freetext, title: Which year?, decision: filter, subject: value } }
          - { id: paid, label: Paid, opens: { widget: info, title: Refunds count as paid } }
          - { id: test, label: Tests }
  - answer: { choose: [], refused: at least one }
  - answer: { choose: [year, paid] }
  - expect: { status: awaiting_input }
  - answer: { other: "2024" }
  - expect:
      status: working
      decisions:
        - { type: filter, subject: year }
        - { type: filter, subject: paid }
        - { type: filter, subject: value, detail: "2024" }
      events:
        - { event: widget.presented, widget: { widget: multiselect, schema_version: 1, phase: choose } }
        - { event: widget.presented, widget: { widget: freetext } }
        - { event: widget.presented, widget: { widget: info } }
  - call:
      tool: reviewer_decide
      args: { title: Which filters?, allow_empty: true, decision: filter, options: [{ id: year, label: Year }] }
  - answer: { choose: [] }
expect: { decisions: [] }
