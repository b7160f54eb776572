- call:
    { tool: reviewer_confirm, args: { title: Is this the answer?, artifact: sql_final.sql, decision: sql_approved } }
- answer: { confirm: true }
