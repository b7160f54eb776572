import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { walk } from '../../../src/base/fs/files.ts';
import { Runtime } from '../../../src/index.ts';
import { look, withChildren } from '../../support/children.js';
import { fuzzing } from '../../support/fuzz.js';
import { CLI, ENV, project, ROOT, started } from '../../support/project.js';
import { BUILD, inWorktree, LINES, PLAN } from '../../support/repository.js';
import { SHOP } from '../../support/shop.js';
import { asked, YES } from '../../support/sql-run.js';
import { newStore, POSTGRES_URL } from '../../support/team.js';
import { SIDECAR } from '../../support/tester.js';
import { embedded } from '../../support/warehouse.js';

const WORKFLOW = {
  name: 'two-phases',
  decisions: { choice: ['spec'] },
  phases: [
    { id: 'spec', artifacts_out: ['spec.md', 'parts/'] },
    { id: 'build', artifacts_optional: ['build.md'], skippable: true },
  ],
};
const SELECT = { title: 'Pick', decision: 'choice', options: [{ id: 'a', label: 'A' }] };
const SCENARIO = 'steps: [complete: { blocked: spec.md }]\nexpect: { phases: [build] }\n';

/** A run with its first phase's files written, after these steps. */
const after =
  (steps = '', start = {}, uses = []) =>
  async () => {
    const run = await started({ ...WORKFLOW, uses }, { git: true, start, files: uses.length > 0 ? WAREHOUSE : {} });
    const dir = `${(await run.status()).worktree?.path ?? '.'}/runs/r`;
    for (const name of ['spec.md', 'parts/a.md', 'parts/b.txt']) run.write(`${dir}/${name}`, `The ${name}\n`);
    const STEPS = {
      complete: run.complete,
      approve: () => run.review('approve'),
      ask: () => run.runtime.execute('r', { kind: 'ask', question: 'Why?' }),
      select: () => run.runtime.call('r', 'reviewer_select', SELECT),
      answer: () => run.review('answer', { answer: { choose: ['a'] } }),
      build: () => run.write(`${dir}/build.md`, 'Built\n'),
      tamper: () => run.write(`${dir}/spec.md`, 'Changed\n'),
      edit: () =>
        run.write('workflow.yaml', { schema_version: 1, ...WORKFLOW, phases: [...WORKFLOW.phases, { id: 'more' }] }),
      async stray() {
        const found = [{ path: 'workflow.yaml', change: 'added', was: null }];
        const handle = run.runtime.handle('r');
        await handle.perform({ kind: 'audit', phase: 'spec', found }, await handle.open());
      },
    };
    for (const step of steps.split(' ').filter(Boolean)) await STEPS[step]();
    return run;
  };
const files = (more) => () =>
  project({ 'runthrough.yaml': '', 'workflow.yaml': { schema_version: 1, ...WORKFLOW }, ...more }).commit();
const WAREHOUSE = {
  'workspace.yaml': { relational: { transport: 'embedded', load: ['db.sql'] } },
  'db.sql': "create table towns (name text); insert into towns select 'Town ' || generate_series(1, 2000);",
};

/** A run whose phase has no agent, and waits to be claimed. */
async function unclaimed() {
  const sign = { id: 'sign', role: 'none', artifacts_out: ['signed.md'], advance: 'auto' };
  const run = await started({ phases: [sign, PLAN] }, { git: true });
  run.write('runs/r/signed.md', 'Signed\n');
  return run;
}

/** A run under review in a worktree, whose default branch has moved. */
async function behind() {
  const run = await inWorktree([BUILD, { id: 'sign', role: 'none' }]);
  await run.build();
  run.onMain({ 'src/a.js': LINES.replace('seven', 'SEVEN'), 'src/b.js': null, 'src/theirs.js': 'theirs\n' });
  return run;
}

/** A complete run, whose worktree has a file that is not committed. */
async function finished() {
  const run = await after('complete approve complete approve', { worktree: true })();
  run.write(`${(await run.status()).worktree.path}/notes.txt`, 'Loose\n');
  return run;
}

/** A run of nl2sql whose query is confirmed. */
async function confirmed() {
  const run = await asked((await embedded(SHOP)).commit());
  await run.play([YES, ['complete'], ['complete']]);
  return run;
}

/** A project with a saved decision, whose id is the command's `args`. */
async function remembered() {
  const run = await after('select answer', {}, ['sql'])();
  return { ...run, args: [run.json('sql memory save-one --seq 5').id] };
}

/** The cards of a tester, after its capability was renamed. */
function withOldCards() {
  const place = files({ 'actor-agentic-context.yaml': SIDECAR })();
  place.cli('tester render-cards');
  place.write('actor-agentic-context.yaml', place.read('actor-agentic-context.yaml').replaceAll('WID', 'NEW'));
  return place;
}

/** A run with a worktree and a child, which is to move to the `store` or to `files`. One database serves a whole test. */
function moving(to) {
  let store;
  return async () => {
    store ??= await newStore();
    // Each is another project in the store. Its name looks like a hash, so that `holdings` leaves it out.
    const settings = { 'runthrough.yaml': { project: randomBytes(20).toString('hex'), sandbox: 'off' } };
    const reviews = { id: 'reviews', parallel: { a: look('speed') } };
    const run = await withChildren([reviews], { files: settings, start: { worktree: true } });
    await run.finish('r.a', { 'runs/r/reviews/a/notes.md': 'Notes\n' });
    const env = { RUNTHROUGH_STORE: store.url };
    if (to === 'files') expect(run.cli('store import', { env }).status).toBe(0);
    return { ...run, env, to };
  };
}

/** A start queues its run in a second step, once it is ready for a worker. */
function queueIfStarted(place) {
  if (place.json('list').some(({ queued }) => !queued)) place.cli('queue r');
}

/** `clean` first commits what is loose, and then removes the worktree. */
function cleanAgain(place) {
  expect(place.cli('clean').status).toBe(0);
  expect(place.git('show', '--format=', '--name-status', 'runthrough/r')).toBe('A\tnotes.txt\n');
}

/**
 * Each command that writes, with a project for it. `tidy` is the advice that it may give when it is tried again. One that
 * takes two steps has `finish`, for a kill between them.
 */
const COMMANDS = [
  ['start . Task --id r', files()],
  ['start . Task --id r --worktree', files(), { tidy: 'Use another id, or remove them' }],
  ['start . Task --id r --queue', files(), { finish: queueIfStarted }],
  ['complete', after()],
  ['approve', after('complete')],
  ['approve r', after('complete', { worktree: true })],
  ['request-changes --note More', after('complete')],
  ['reopen --phase spec', after('complete approve build')],
  ['skip', after('complete approve build')],
  ['restore', after('complete approve tamper')],
  ['cancel', after('complete')],
  ['reply --text So', after('ask')],
  [`call reviewer_select ${JSON.stringify(SELECT)}`, after()],
  ['answer --choose a', after('select')],
  ['retract --seq 5', after('select answer')],
  ['attest', after('complete approve complete approve')],
  ['record --out scenarios/new', after('complete approve')],
  ['init delivery flow', files()],
  ['init delivery flow --github', files()],
  ['test --update', files({ 'scenarios/one/scenario.yaml': SCENARIO })],
  ['queue', after()],
  ['repin', after('complete edit')],
  ['allow --host one.test', after()],
  ['accept', after('stray')],
  ['advance', unclaimed],
  ['sync', behind],
  ['clean', finished, { finish: cleanAgain }],
  ['tester render-cards', withOldCards],
];
if (POSTGRES_URL) COMMANDS.push(['store import', moving('store')], ['store export', moving('files')]);
// These start a database each time, so only a long run has them.
if (process.env.FUZZ_RUNS)
  COMMANDS.push(
    ['sql index', files(WAREHOUSE)],
    ['sql memory save-one --seq 5', after('select answer', {}, ['sql'])],
    [['sql', 'export', 'select * from towns', '--out', 'towns.csv'], files(WAREHOUSE)],
    ['sql save r', confirmed],
    ['sql save r --formula net', confirmed],
    ['sql memory forget', remembered],
  );

const wordsOf = ({ args = [] }, command) => [...(Array.isArray(command) ? command : command.split(' ')), ...args];

/** Runs a command, and kills it so long after its first write. */
async function killed(place, command, delay) {
  const args = [
    '--require',
    join(ROOT, 'tests/support/tell-first-write.cjs'),
    CLI,
    ...wordsOf(place, command),
    '--json',
  ];
  const child = spawn(process.execPath, args, {
    cwd: place.root,
    env: { ...ENV, ...place.env },
    stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
  });
  let [said, began, timer] = ['', 0];
  child.stdout.on('data', (chunk) => (said += chunk));
  child.stdio[3].once('data', () => {
    began = performance.now();
    if (delay !== undefined) timer = setTimeout(() => child.kill('SIGKILL'), delay);
  });
  const [status, signal] = await once(child, 'close');
  clearTimeout(timer);
  return { status, wasKilled: signal !== null, hasAnswered: said !== '', writingMs: performance.now() - began };
}

/** All that a user has, without what differs from one time to the next. */
async function holdings(place) {
  const local = new Runtime({ root: place.root, env: ENV });
  if (!place.to) return holdingsIn(local, place);
  // A run that is being moved counts where it is going as soon as it is there.
  const shared = new Runtime({ root: place.root, env: { ...ENV, ...place.env } });
  try {
    const [from, to] = place.to === 'store' ? [local, shared] : [shared, local];
    const ids = [];
    for (const runtime of [local, shared]) ids.push((await runtime.list()).map(({ id }) => id).sort());
    return { ...(await holdingsIn((await to.has('r')) ? to : from, place)), ids };
  } finally {
    await shared.shared.database.close();
  }
}

async function holdingsIn(runtime, place) {
  const runs = [];
  const inWorktrees = [];
  for (const id of (await runtime.list()).map((run) => run.id).sort()) {
    // Looking finishes nothing, so this follows the advice of `verify`.
    if ((await runtime.verify(id)).some(({ kind }) => kind === 'interrupted')) await runtime.advance(id);
    // A sync records the merge and then its check of the approvals, which the next command makes up for.
    if ((await runtime.log(id)).at(-1).recheck) await runtime.advance(id);
    const events = (await runtime.log(id)).map(({ event }) => event);
    const { worktree } = await runtime.status(id);
    for (const path of worktree && existsSync(worktree.path) ? walk(worktree.path) : [])
      if (path !== '.git') inWorktrees.push([`worktree/${path}`, `${worktree.path}/${path}`]);
    runs.push({
      events,
      flaws: await runtime.verify(id),
      commits: worktree && place.git('log', '--format=%s', '--name-status', worktree.branch),
    });
  }
  const isTheirs = ([path]) =>
    !/\.(draft|part|lock)$|\.draft\/|\/database\//.test(path) &&
    /^(?!\.git\/)|^\.git\/runthrough\/(sql|runs\/r\/archive)\//.test(path);
  const paths = [...[...walk(place.root)].map((path) => [path, path]), ...inWorktrees].filter(isTheirs);
  const timeless = (path) =>
    readFileSync(place.path(path), 'latin1')
      .replace(/checkedAtN.{8}/s, '')
      .replaceAll(basename(place.root), '')
      .replace(/\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\b[\da-f]{40,64}\b/g, '');
  return { runs, files: Object.fromEntries(paths.map(([name, path]) => [name, timeless(path)])) };
}

const { seed, numRuns } = fuzzing(COMMANDS.length);
const moments = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: numRuns * 20 });

test.for(COMMANDS)(
  '%s, killed at any moment, loses nothing',
  { timeout: 3_600_000 },
  async ([command, prepare, { tidy, finish } = {}]) => {
    const unharmed = await prepare();
    const before = await holdings(unharmed);
    const { status, writingMs } = await killed(unharmed, command);
    const expected = await holdings(unharmed);
    expect([status, expected]).toEqual([0, expect.not.objectContaining(before)]);

    let span = writingMs;
    for (let kills = 0; kills < numRuns / COMMANDS.length; ) {
      const place = await prepare();
      const { wasKilled, hasAnswered, writingMs } = await killed(place, command, (span * (moments.pop() ?? 0)) / 1000);
      if (wasKilled) kills += 1;
      else span = writingMs;
      if (!hasAnswered) finish?.(place);
      const found = await holdings(place);
      const hasLanded = JSON.stringify(found) === JSON.stringify(expected);
      if (hasAnswered) expect(found).toEqual(expected);
      // A run moves whole or not at all, and what a person had is still there.
      expect([before.runs, expected.runs]).toContainEqual(found.runs);
      for (const [path, text] of Object.entries(before.files))
        expect([text, expected.files[path]], path).toContain(found.files[path]);
      const again = hasLanded ? undefined : place.cli(wordsOf(place, command), { env: place.env });
      if (!(tidy && again?.stderr.includes(tidy))) expect(await holdings(place), again?.all).toEqual(expected);
      rmSync(place.root, { recursive: true, force: true, maxRetries: 5 });
    }
  },
);
