- edit: { path: workspace.yaml, text: "relational: { transport: embedded, load: [clinic.sql] }" }
- complete
- edit:
    {
      path: workspace.yaml,
      text: "relational: { transport: embedded, load: [clinic.sql], exclude: procedures.status }",
    }
- approve
- advance: { blocked: There is no column clinic.procedures.status }
