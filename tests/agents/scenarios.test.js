import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { discoverScenarios, runScenario } from '../../src/index.ts';
import { AGENTS, PROGRAMS } from '../support/agents.js';
import { project, ROOT } from '../support/project.js';
import { expectSameTrace } from '../support/recording.js';

const found = (...folders) => discoverScenarios(folders.map((folder) => join(ROOT, folder)));

describe.each(AGENTS)('through %s', (agent) => {
  const options = { agent, agentPath: PROGRAMS[agent] };
  const flags = ['--agent', agent, '--agent-path', PROGRAMS[agent]];
  // Pi is slow to start, and the rules that no program has a part in need not be played three times.
  const rules = agent === 'pi' ? ['tests/rules/roles', 'tests/rules/audits', 'tests/rules/widgets'] : ['tests/rules'];

  for (const scenario of found('workflows', ...rules)) {
    test.concurrent(scenario.name, async () => {
      const isShipped = scenario.file.startsWith(join(ROOT, 'workflows'));
      const playing = isShipped ? expectSameTrace(scenario, options) : runScenario(scenario, options);
      const [direct, through] = await Promise.all([runScenario(scenario), playing]);
      expect(through.walk).toEqual(direct.walk);
      if (isShipped) expect(through.usage.turns).toBeGreaterThan(0);
    });
  }

  test('awkward steps give the same result as offline', async () => {
    const odd = [
      '.npmrc',
      '.vscode/settings.json',
      '.claude/settings.json',
      'trail ',
      'no\u00a0break',
      '~/x',
      'a.png',
      'big.txt',
    ];
    const steps = [
      ...odd.flatMap((path) => [{ emit: { path, text: 'x\n' } }, { remove: { path } }]),
      { emit: { artifact: 'out.txt', text: 'spaces  \nend' } },
      { call: { tool: 'own.big', args: { size: '5' }, refused: 'integer' } },
      { call: { tool: 'own.big', args: { size: 400_000 }, returns: 'Cut after 60000 characters' } },
      { call: { tool: 'list_files', refused: 'no tool' } },
    ];
    const args = JSON.stringify({ type: 'object', properties: { size: { type: 'integer' } } });
    const place = project({
      'workflow.yaml': {
        schema_version: 1,
        uses: ['./own.mjs'],
        phases: [{ id: 'one', writes: ['**'], artifacts_out: ['out.txt'] }],
      },
      'own.mjs': `export default { name: 'own', tools: { big: { description: 'Big', args: ${args}, run: (_, { size }) => 'a row\\n'.repeat(size) } } }`,
      'app/a.png': Buffer.of(137, 80, 78, 71, 0, 0, 255),
      'app/big.txt': 'line\n'.repeat(200_000),
      'scenarios/a/scenario.yaml': JSON.stringify({
        project: '../../app',
        steps,
        expect: { artifacts: { 'out.txt': { contains: 'spaces  \n' } } },
      }),
    });
    await runScenario(place.path('scenarios/a'));
    expect((await runScenario(place.path('scenarios/a'), options)).usage.turns).toBeGreaterThan(3);
  });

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
