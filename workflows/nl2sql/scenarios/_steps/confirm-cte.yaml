- call:
    {
      tool: reviewer_confirm,
      args: { title: Are these the ablations?, artifact: ctes/ablations.sql, decision: cte_approved },
    }
- answer: { confirm: true }
