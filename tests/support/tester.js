export const CAPABILITY = 'ACME.PARTS.CAP.SUP.007.WID';

export const SIDECAR = {
  context: 'foundry-testing-actor/agentic-context/v1',
  engine: 'claude-code',
  capability: CAPABILITY,
  source_repo: `acme/${CAPABILITY}-testing`,
  registry_repo: 'acme/registry',
  components: [
    { name: 'backend', tests: 'backend/tests/', runner: 'runner' },
    { name: 'web-ui', path: 'web/tests/', dockerfile: 'runner/' },
  ],
  ground_in: [
    {
      name: 'business',
      answers: 'What the capability is for',
      fetch: ['echo', 'About {capability} in {registry_repo}'],
      into: 'context/business.md',
      load: 'eager',
    },
    {
      name: 'events',
      answers: 'Which events exist',
      fetch: ['echo', 'widget.made'],
      into: 'context/events.md',
      load: 'on-demand',
    },
  ],
};

export const PROPOSAL = {
  expectations: [
    {
      id: 'E1',
      statement: 'A widget can be read back.',
      handle: 'GET /widgets/{id}',
      component: 'backend',
      priority: 'high',
    },
    { id: 'E2', statement: 'An unknown widget answers 404.', handle: { route: 'GET /widgets/{id}' } },
  ],
  datasets: [
    { expectation: 'E1', via: 'command', steps: ['POST /widgets named QUINCE-7'] },
    { expectation: 'E2', via: 'none' },
  ],
  open_questions: [],
};
