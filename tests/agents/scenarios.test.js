import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { runScenario as runBuilt } from '../../dist/index.js';
import { adapterNamed } from '../../src/agents/registry.ts';
import { systemPrompt } from '../../src/agents/supervisor/prompts.ts';
import { discoverScenarios, runScenario, ScriptedModel } from '../../src/index.ts';
import { isolatedAgent } from '../../src/scenario/agent/isolated-agent.ts';
import { AGENTS, DONE, PROGRAMS } from '../support/agents.js';
import { project, ROOT } from '../support/project.js';
import { expectSameTrace } from '../support/recording.js';
import { surveyAll, without } from '../support/repeats.js';

const found = (...folders) => discoverScenarios(folders.map((folder) => join(ROOT, folder)));
const SHIPPED = found('workflows');
const OF_PROGRAMS = found('tests/rules/roles', 'tests/rules/audits', 'tests/rules/widgets');
const OTHER_RULES = found('tests/rules').filter(({ file }) => !OF_PROGRAMS.some((one) => one.file === file));
const DOCUMENTS_A_SESSION = 40;

let surveys;
beforeAll(async () => {
  surveys = await surveyAll([...SHIPPED, ...OF_PROGRAMS, ...OTHER_RULES]);
}, 300_000);

describe.each(AGENTS)('through %s', (agent) => {
  const options = { agent, agentPath: PROGRAMS[agent] };
  const flags = ['--agent', agent, '--agent-path', PROGRAMS[agent]];
  // Pi is slow to start, and the rules that no program has a part in need not be played three times.
  const scenarios = [...SHIPPED, ...OF_PROGRAMS, ...(agent === 'pi' ? [] : OTHER_RULES)];
  // Codex is the quickest to start, and plays even the phases that repeat another's.
  const playsRepeats = agent === 'codex';

  for (const scenario of scenarios) {
    test.concurrent(scenario.name, async () => {
      const { walk, repeats } = surveys.get(scenario);
      const isShipped = SHIPPED.includes(scenario);
      // Repeats can be left out only of the source's player, and the built one is quicker.
      const player = playsRepeats ? runBuilt : runScenario;
      // A recording is made from the ledger, so the programs take turns at having their runs recorded.
      const isRecorded = isShipped && AGENTS[SHIPPED.indexOf(scenario) % AGENTS.length] === agent;
      const play = () => (isRecorded ? expectSameTrace(scenario, options, player) : player(scenario, options));
      const through = await (playsRepeats ? play() : without(repeats, play));
      expect(through.walk).toEqual(walk);
      if (isShipped) expect(through.usage.turns).toBeGreaterThan(0);
    });
  }

  test.skipIf(playsRepeats)(
    'the task document of each phase that was left out as a repeat reaches the model whole',
    async () => {
      const documents = [...new Set(scenarios.flatMap((scenario) => surveys.get(scenario).documents))];
      expect(documents.length).toBeGreaterThan(0);
      while (documents.length > 0) {
        const prompts = documents.splice(0, DOCUMENTS_A_SESSION).map((document) => systemPrompt([document], []));
        const model = await ScriptedModel.start(prompts.map((prompt) => ({ expect: prompt.trim(), ...DONE })));
        const isolated = await isolatedAgent(adapterNamed(agent), { path: PROGRAMS[agent], url: model.url });
        const session = await isolated.open({ cwd: project().root, host: { tools: [], hasShell: false }, emit() {} });
        onTestFinished(() => session.close().then(isolated.remove));
        for (const prompt of prompts) await session.prompt(prompt);
        await session.close();
        await model.finish();
      }
    },
  );

  test('awkward steps give the same result as offline', async () => {
    const odd = [
      '.npmrc',
      '.vscode/settings.json',
      '.claude/commands/a.md',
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

// It takes seconds to start, so it plays only the phases that repeat no other's.
describe('through opencode, over ACP', () => {
  for (const scenario of SHIPPED.filter(({ file }) => file.includes('/delivery/'))) {
    test.concurrent(scenario.name, async () => {
      const { walk, repeats } = surveys.get(scenario);
      const through = await without(repeats, () =>
        runScenario(scenario, { agent: 'opencode', agentPath: PROGRAMS.opencode }),
      );
      expect([through.walk, through.usage.turns > 0]).toEqual([walk, true]);
    });
  }
});
