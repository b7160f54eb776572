steps:
  - complete
  - emit: { artifact: query.sql, text: select 1 }
  - call: { tool: reviewer_show, args: { title: Look, artifact: query.sql } }
  - call: { tool: reviewer_show, args: { title: Note, text: Hello } }
  - call: { tool: reviewer_show, args: { title: Secret, artifact: ../../../etc/passwd }, refused: not an artifact }
  - call: { tool: reviewer_show, args: { title: Neither }, refused: either }
  - call: { tool: ask, args: { questoin: Why? }, refused: Did you mean "question" }
  - call: { tool: approve, refused: no tool }
  - call: { tool: status, returns: select 1 }
expect:
  status: working
  events:
    [{ event: widget.presented, widget: { widget: artifact } }, { event: widget.presented, widget: { widget: info } }]
