steps:
  - call: { tool: reviewer_select, args: { title: First, options: [{ id: a, label: A }] } }
  - answer: { control: back, refused: no phase ran before }
  - answer: { choose: [a] }
  - complete
  - include: ../_steps/offer.yaml
  - answer: { control: back }
expect: { status: working, phases: [intro, choose, intro] }
