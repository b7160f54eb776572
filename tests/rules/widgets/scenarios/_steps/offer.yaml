- call:
    tool: reviewer_select
    args:
      title: Which table?
      decision: table
      options:
        - { id: a, label: Orders, subject: orders }
        - { id: b, label: Sales }
