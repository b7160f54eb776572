schema_version: 1
phases:
  - { id: work, writes: [src/**], advance: auto }
