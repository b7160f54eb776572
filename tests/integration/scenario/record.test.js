import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { discoverScenarios, loadWorkflow, recordRun } from '../../../src/index.ts';
import { ScenarioEnvironment } from '../../../src/scenario/run/environment.ts';
import { perform } from '../../../src/scenario/run/perform-step.ts';
import { project, ROOT, started, useQuickFolders, withSandboxIfAny, worktreeOf } from '../../support/project.js';
import { randomRuns } from '../../support/random-runs.js';
import { expectSameTrace } from '../../support/recording.js';

useQuickFolders();

describe('a recording has the same trace as', () => {
  for (const scenario of discoverScenarios(['workflows', 'templates', 'tests/rules'].map((one) => join(ROOT, one))))
    test(scenario.name, () => expectSameTrace(scenario));
});

const SECRET = 'a-secret-of-the-deploy';
const CHECK = `console.log('at', process.cwd() + '/src/a.js', 'with', process.env.DEPLOY_TOKEN);
process.exit(require('fs').existsSync('src/a.js') ? 0 : 3);`;

/** A run at the command line, with a rejected draft and a command that really fails. */
function incident() {
  const place = project({
    'workflow.yaml': {
      schema_version: 1,
      commands: { check: ['node', 'check.cjs'] },
      phases: [
        { id: 'plan', artifacts_out: ['plan.md'], prerequisites: [{ file_has_sections: ['plan.md', 'Risks'] }] },
        { id: 'build', writes: ['src/**'], prerequisites: [{ command_succeeds: 'check' }] },
      ],
    },
    'check.cjs': CHECK,
    'runthrough.yaml': { agent_env: ['DEPLOY_TOKEN'] },
  });
  withSandboxIfAny(place).commit();
  const cli = (args) => place.cli(args, { env: { DEPLOY_TOKEN: SECRET } });
  cli(['start', '.', `Deploy from ${place.root}/src`, '--id', 'r']);
  place.write('runs/r/plan.md', `A first draft, with ${SECRET} and ghp_${'a'.repeat(30)}.\n`);
  cli('complete');
  place.write('runs/r/plan.md', '# Risks\n\nSome.\n');
  for (const command of ['complete', 'approve', 'complete']) cli(command);
  place.write('src/a.js', 'the code of the company');
  cli('complete');
  place.write('src/a.js', 'more code of the company');
  cli('approve');
  return place;
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));

test('a real run is recorded with its rejected draft and its results, and no secret or path of the machine', () => {
  const place = incident();
  const { status, all } = place.cli('record --out scenarios');
  expect(status, all).toBe(0);
  expect(place.json('test')).toMatchObject({ passed: 1, scenarios: [{ name: 'r', walk: ['plan', 'build'] }] });

  const { task, steps } = parse(place.read('scenarios/r/scenario.yaml'));
  expect(task).toBe('Deploy from src');
  expect(steps).toContainEqual({ complete: { blocked: 'Risks' } });
  expect(steps).toContainEqual({
    command: { name: 'check', exit: 3, output: expect.stringMatching(/^at src\/a.js with \[masked\]/) },
  });
  expect(steps.at(-1)).toEqual({ approve: { blocked: true } });
  expect(place.read('scenarios/r/artifacts/plan.md')).toBe('A first draft, with [masked] and [masked].\n');
  for (const text of [...filesIn(place.path('scenarios')), ...filesIn(place.path('.git/runthrough/runs/r/tape'))]) {
    for (const piece of [SECRET, 'ghp_', place.root, 'company']) expect(text).not.toContain(piece);
  }

  // Yesterday's incident is today's test.
  place.write('workflow.yaml', place.read('workflow.yaml').replace('Risks', 'Dangers'));
  expect(place.cli('test').status).toBe(1);
});

test('a recording that is killed before any of its writes is there whole or not at all', () => {
  const place = incident();
  const node = ['--require', join(ROOT, 'tests/support/kill-at.cjs')];
  const env = { TMPDIR: project().root };
  const killed = (at) => place.cli(`record --out out/${at}`, { node, env: { ...env, KILL_AT: String(at) } }).signal;
  // The writes before the scenario is saved are to temporary folders, so search for the first that leaves something.
  let [early, late] = [1, 1024];
  while (late - early > 1) {
    const at = (early + late) >> 1;
    killed(at);
    if (existsSync(place.path(`out/${at}`))) late = at;
    else early = at;
  }
  expect(place.json(`test out/${late}`)).toMatchObject({ passed: 1 });
  expect(place.cli(`record --out out/${early}`).status).toBe(0);
  expect(place.json('test out')).toMatchObject({ failed: 0 });
});

test('record writes into a folder that has other files', () => {
  const place = incident();
  place.write('mine/notes.md', 'Mine');
  expect(place.cli('record --out mine').status).toBe(0);
  expect(readdirSync(place.path('mine'))).toEqual(['artifacts', 'notes.md', 'project', 'scenario.yaml']);
});

test('record overwrites nothing, and says what it lacks', () => {
  const place = incident();
  expect(place.cli('record').all).toContain('--out');
  place.write('taken/scenario.yaml', 'mine');
  expect(place.cli('record --out taken')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('taken/scenario.yaml'),
  });
  expect(readdirSync(place.path('taken'))).toEqual(['scenario.yaml']);

  renameSync(place.path('workflow.yaml'), place.path('moved.yaml'));
  expect(place.cli('record --out a')).toMatchObject({ status: 2, stderr: expect.stringContaining('--workflow') });
  expect(place.cli('record --out a --workflow moved.yaml').status).toBe(0);

  place.write('moved.yaml', place.read('moved.yaml').replace('Risks', 'Dangers'));
  expect(place.cli('record --out b --workflow moved.yaml')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('b/scenario.yaml:11: step "complete"'),
  });

  rmSync(place.path('.git/runthrough/runs/r/tape'), { recursive: true });
  expect(place.cli('record --out c --workflow moved.yaml')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/entry 1 .*"tape"/),
  });
  expect(existsSync(place.path('c'))).toBe(false);
  expect(place.cli('approve').status).toBe(0);
});

test('private artifacts are copied only with --with-private', async () => {
  const run = await started({ phases: [{ id: 'one', artifacts_out: ['data.md'], private: ['data.md'] }] });
  await run.runtime.write('r', '.runthrough/runs/r/private/data.md', 'QUINCE');
  await run.complete();
  expect(run.cli('record --out scenarios')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/data.md.*--with-private/),
  });
  expect(existsSync(run.path('scenarios'))).toBe(false);
  expect([run.cli('record --out scenarios --with-private').status, run.read('scenarios/r/artifacts/data.md')]).toEqual([
    0,
    'QUINCE',
  ]);
});

test('a run in a worktree is recorded', () => {
  const phases = [{ id: 'one', artifacts_out: ['a.md'], writes: ['src/**'] }, { id: 'two' }];
  const place = project({ 'workflow.yaml': { schema_version: 1, phases } }).commit();
  place.cli('start . Task --id r --worktree');
  const tree = worktreeOf(place, 'r');
  tree.write('runs/r/a.md', 'In the worktree.\n');
  tree.write('src/a.js', 'Code.\n');
  for (const command of ['complete', 'approve']) place.cli(command);
  expect(place.json('record --out scenarios')).toMatchObject({ status: 'passed', walk: ['one', 'two'] });
  expect(place.read('scenarios/r/artifacts/a.md')).toBe('In the worktree.\n');
  // There, it belongs to the worktree's own copy of the workflow.
  expect(place.cli('record --out scenarios', { cwd: tree.root }).status).toBe(0);
  expect(tree.read('scenarios/r/scenario.yaml')).not.toContain('workflow:');
});

test('a reviewer at the terminal whose comment did not count is recorded as both', async () => {
  const run = await started({ phases: [{ id: 'one' }] }, { reviewers: [] });
  const by = { name: 'owner', atTerminal: true };
  await run.runtime.start((await loadWorkflow(run.root, { root: run.root })).workflow, {
    id: 'mine',
    task: 'A task',
    by,
  });
  await run.runtime.execute('mine', { kind: 'complete' });
  await run.runtime.comment('mine', { id: '1', author: 'owner', body: 'LGTM', at: '2100-01-01T00:00:00Z' });
  await run.runtime.execute('mine', { kind: 'approve', by });
  expect(await recordRun(run.runtime, 'mine', { out: run.path('out') })).toMatchObject({ status: 'passed' });
  expect(run.read('out/scenario.yaml')).toMatch(/unauthorized.*phase.approved/s);
});

test('random runs are recorded with the same trace', async () => {
  const { SEED = 1, RUNS = 60 } = process.env;
  const home = project();
  let count = 0;
  const property = fc.asyncProperty(randomRuns, async ({ workflow: written, steps }) => {
    home.write('workflow.yaml', JSON.stringify(written));
    const { workflow } = await loadWorkflow(home.root, { root: home.root });
    const setup = {
      workflow: { ...workflow, source: home.path('workflow.yaml') },
      task: 'A task',
      skip: [],
      reviewers: ['owner'],
      extensions: [],
    };
    const environment = new ScenarioEnvironment(setup, { tape: true });
    onTestFinished(() => environment.dispose());
    environment.scriptCommand({ name: 'check', exit: 0 });
    fc.pre((await environment.start()).outcome === 'accepted');
    for (const written of steps) {
      const { phase } = await environment.runtime.status('scenario');
      const step = JSON.parse(JSON.stringify(written).replaceAll('$', phase ?? 'p0'));
      if (step.kind !== 'remove' || existsSync(join(environment.root, step.value.path)))
        await perform(environment, step);
    }
    const { message } = await recordRun(environment.runtime, 'scenario', { out: home.path(`out-${count++}`) });
    expect(message).toBeUndefined();
  });
  await fc.assert(property, { seed: Number(SEED), numRuns: Number(RUNS) });
});

test('a generated file that names its run or the time is generated anew', () => {
  const phases = [{ id: 'one', artifacts_out: ['made.md'], generated: ['made.md'] }, { id: 'two' }];
  const place = project({
    'workflow.yaml': { schema_version: 1, uses: ['./own.mjs'], phases },
    'runthrough.yaml': { own: { api_key: 'a-key-of-the-settings', size: 'large' } },
    'own.mjs':
      "export default { name: 'own', settings: { type: 'object' }, generate: (context) => context.write('made.md', context.run + Date.now()) }",
  });
  for (const command of ['start . Task', 'complete', 'approve', 'complete']) place.cli(command);
  expect(place.json('record --out out')).toMatchObject({ status: 'passed' });
  expect(parse(place.read('out/project/runthrough.yaml'))).toEqual({ own: { api_key: '[masked]', size: 'large' } });
});

test('a secret is masked in names, in JSON, in the default id, and where an output was cut', () => {
  const secret = 'zebra"quagga-okapi';
  const argv = ['node', '-e', "process.stdout.write(process.env.A_TOKEN + 'x'.repeat(63990)); process.exitCode = 1"];
  const phases = [{ id: 'one', artifacts_out: ['files/'], prerequisites: [{ command_succeeds: 'check' }] }];
  const place = project({
    'workflow.yaml': { schema_version: 1, artifacts_dir: 'out', commands: { check: argv }, phases },
  });
  const cli = (args, env = { A_TOKEN: secret }) => place.cli(args, { env });
  cli(['start', '.', `Use ${secret} in ${place.root}/`]);
  place.write(`out/files/${secret}.json`, JSON.stringify({ secret }));
  cli('complete');
  expect(cli('record --out scenarios', {}).status).toBe(0);
  const written = [...filesIn(place.path('scenarios')), ...readdirSync(place.path('scenarios'), { recursive: true })];
  expect(written.join()).not.toMatch(/zebra|okapi/);
  expect(written.join()).toContain('Use [masked] in ./');
});
