schema_version: 1
phases: [{ id: one, label: same }, { id: two, label: same }]
