schema_version: 1
relational: { transport: embedded, load: [db.sql] }
