- call:
    tool: reviewer_select
    args:
      title: Keep this result?
      options:
        - { id: keep, label: Write a view and an export, decision: datamart_requested, subject: ablations_2025 }
        - { id: drop, label: The query is enough, decision: datamart_declined }
