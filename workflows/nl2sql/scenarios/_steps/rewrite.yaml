- emit: { artifact: question.md, fixture: question.md }
- call:
    {
      tool: reviewer_confirm,
      args: { title: Is this your question?, artifact: question.md, decision: question_rewritten },
    }
- answer: { confirm: true }
- complete
