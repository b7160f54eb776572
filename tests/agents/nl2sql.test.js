import { readdirSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Runtime, runScenario } from '../../src/index.ts';
import { QUESTION, ROWS, WHOLE_RUN } from '../support/ablation.js';
import { DONE, dialect, PROGRAMS, userOf } from '../support/agents.js';
import { project } from '../support/project.js';
import { CLINIC, clinic } from '../support/warehouse.js';

test('the ablation question goes through real Pi, and a second one, by sql ask, is offered what was saved', async () => {
  const steps = WHOLE_RUN.map(([kind, { fixture: _, ...value }]) => ({ [kind]: value }));
  const expected = { status: 'complete', artifacts: { 'export.csv': { contains: ROWS.slice(1) } } };
  const scenario = { workflow: 'nl2sql', project: CLINIC, task: QUESTION, tier: 'careful', steps, expect: expected };
  const { kept, usage } = await runScenario(project({ 'a/scenario.yaml': scenario }).path('a'), {
    agent: 'pi',
    agentPath: PROGRAMS.pi,
    keep: true,
  });
  onTestFinished(() => rmSync(kept, { recursive: true }));
  const runtime = new Runtime({ root: kept, env: {} });
  const [clarified] = (await runtime.status('scenario')).decisions;
  expect(usage.turns).toBeGreaterThan(20);
  expect([await runtime.verify('scenario'), readdirSync(join(kept, 'runs/scenario/ctes'))]).toEqual([
    [],
    ['ablations.sql'],
  ]);

  const place = clinic({ '.env': 'UNUSED=the-hidden-value' }).commit();
  place.write('other.yaml', place.read('workspace.yaml'));
  rmSync(place.path('workspace.yaml'));
  const save = ['sql', 'memory', 'save-one', '--seq', String(clarified.seq), '--workspace', place.path('other.yaml')];
  expect(place.cli(save, { cwd: relative(place.root, kept) }).stdout).toContain('Saved term_clarified: ablation');

  const { tool, read, complete } = dialect('pi');
  const user = await userOf('pi', [
    read(place.path('.env')),
    read('clinic.sql'),
    tool('sql_search', { text: 'ablation' }),
    complete,
    DONE,
  ]);
  const ask = [
    'sql',
    'ask',
    'How many ablations were billed?',
    '--workspace',
    'other.yaml',
    '--json',
    '--tier',
    'careful',
    ...user.flags,
  ];
  const { status, stdout } = await place.spawn(ask, { env: user.env });
  expect([status, JSON.parse(stdout).phase]).toEqual([3, 'clarify']);
  expect(user.told(3)).toMatch(/procedures.name = 'Catheter ablation'.*charges.item = 'Catheter ablation'/s);
  expect(user.model.requests[0].tools.filter((name) => name.includes('sql')).sort()).toEqual([
    'sql_query',
    'sql_schema',
    'sql_search',
  ]);

  place.cli('approve');
  user.model.add({ ...complete, expect: ['Earlier decisions that may apply', 'Quelle a freddo contano.'] }, DONE);
  expect((await place.spawn(['run', ...user.flags], { env: user.env })).status).toBe(3);
  await user.model.finish();
  for (const { text } of user.model.requests) expect(text).not.toMatch(/the-hidden-value|TX-8841|access_log/);
});
