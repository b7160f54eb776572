schema_version: 1
name: parent
phases:
  - id: plan
    artifacts_out: [plan.md]
    advance: auto
  - id: reviews
    parallel:
      left: { workflow: review.yaml }
      right: { workflow: review.yaml }
    advance: auto
  - id: build
    for_each: { items: plan.md, workflow: item.yaml, concurrency: 2 }
