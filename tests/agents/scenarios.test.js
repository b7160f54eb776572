import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { discoverScenarios, runScenario } from '../../src/index.ts';
import { AGENTS, PROGRAMS } from '../support/agents.js';
import { project, ROOT } from '../support/project.js';

const found = (...folders) => discoverScenarios(folders.map((folder) => join(ROOT, folder)));

describe.each(AGENTS)('through %s', (agent) => {
  const options = { agent, agentPath: PROGRAMS[agent] };
  const flags = ['--agent', agent, '--agent-path', PROGRAMS[agent]];
  // Pi is slow to start, and the rules that no program has a part in need not be played three times.
  const rules = agent === 'pi' ? ['tests/rules/roles', 'tests/rules/audits', 'tests/rules/widgets'] : ['tests/rules'];

  for (const scenario of found('workflows', ...rules)) {
    test.concurrent(scenario.name, async () => {
      const [direct, through] = await Promise.all([runScenario(scenario), runScenario(scenario, options)]);
      expect(through.walk).toEqual(direct.walk);
      if (scenario.file.includes('workflows')) expect(through.usage.turns).toBeGreaterThan(0);
    });
  }

  test('a wrong expectation fails as it does offline, and a call that does not fit is refused by both', async () => {
    const steps = [
      { call: { tool: 'ask', args: { quest: 'Why?' }, refused: 'question' } },
      { call: { tool: 'approve', refused: 'no tool' } },
      { emit: { path: 'early.js', text: 'x' } },
    ];
    const place = project({
      'workflow.yaml': { schema_version: 1, phases: [{ id: 'one' }] },
      'scenarios/a/scenario.yaml': { steps, expect: { status: 'working' } },
    });
    const { status, stdout } = await place.spawn(['test', '--json', ...flags]);
    expect(status).toBe(1);
    const { line, what } = place.json('test').scenarios[0].failure;
    expect(JSON.parse(stdout).scenarios[0].failure).toMatchObject({ line, what });
    expect(stdout).toContain('Cannot write');
  });
});
