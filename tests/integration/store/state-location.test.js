// Where state and worktrees live, and how those of 0.1.0 get there.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { walk } from '../../../src/base/fs/files.ts';
import { ownIdentity } from '../../../src/base/process/identity.ts';
import { project, ROOT, worktreeOf } from '../../support/project.js';

const WORKFLOW = {
  schema_version: 1,
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['**'] },
  ],
};
const repository = () => project({ 'workflow.yaml': WORKFLOW, '.gitignore': 'node_modules/\n' }).commit();

test("git clean and tools that walk the project meet no state and no worktree, and a worktree finds no main checkout's packages", () => {
  const place = repository();
  place.write('node_modules/calc/index.js', '');
  for (const words of ['start . Task --id r', 'start . Task --id w --worktree']) place.cli(words);
  const tree = worktreeOf(place, 'w');
  tree.write('work.js', 'uncommitted');
  expect([...walk(place.root, (name) => name !== '.git')]).toEqual([
    '.gitignore',
    'node_modules/calc/index.js',
    'runs/r/execution-log.md',
    'workflow.yaml',
  ]);
  expect(() => execFileSync(process.execPath, ['-e', 'require("calc")'], { cwd: tree.root, stdio: 'pipe' })).toThrow(
    'Cannot find module',
  );
  place.git('clean', '-ffdx');
  expect(place.json('list').map(({ status }) => status)).toEqual(['working', 'working']);
  expect([place.json('status r').state_dir, tree.read('work.js')]).toEqual([
    place.path('.git/runthrough/runs/r'),
    'uncommitted',
  ]);
  expect(JSON.stringify(place.json('log w'))).not.toContain(tree.root);
});

test('a project with no git keeps .runthrough until it has one, and each checkout and project of a repository has its own runs', () => {
  const place = project({ 'workflow.yaml': WORKFLOW, 'app/runthrough.yaml': '' });
  expect(place.json('start . Task --id r').state_dir).toBe(place.path('.runthrough/runs/r'));
  place.commit();
  expect([place.json('status r').state_dir, existsSync(place.path('.runthrough'))]).toEqual([
    place.path('.git/runthrough/runs/r'),
    false,
  ]);
  const other = project();
  place.git('worktree', 'add', '-b', 'other', other.root);
  expect([place.json('list', { cwd: 'app' }), other.json('list')]).toEqual([[], []]);
  expect(other.json('start . Task --id o').state_dir).toContain(place.path('.git/runthrough/'));
});

test('a project that is moved keeps its worktrees', () => {
  const [place, moved] = [repository(), project()];
  place.cli('start . Task --id w --worktree');
  renameSync(place.root, moved.root);
  worktreeOf(moved, 'w').write('runs/w/plan.md', 'The plan');
  for (const words of ['complete w', 'approve w']) expect(moved.cli(words).status).toBe(0);
  expect(moved.git('log', '--format=%s', 'runthrough/w')).toBe('Task\nBegin\n');
});

/** A project laid out as 0.1.0 did it, whose ledgers have the same format: a plain run, and one in a worktree with a submodule. */
function oldProject() {
  const [place, library] = [repository(), repository()];
  const submodule = (cwd, ...args) => place.git('-C', cwd, '-c', 'protocol.file.allow=always', 'submodule', ...args);
  submodule('.', 'add', library.root, 'lib');
  place.commit();
  for (const words of ['start . Task --id r', 'start . Task --id w --worktree']) place.cli(words);
  const { root } = worktreeOf(place, 'w');
  // Git moves no worktree that has a submodule, and 0.1.0 checked none out.
  for (const made of [`${root}/lib/.git`, place.path('.git/worktrees/w/modules')])
    rmSync(made, { recursive: true, force: true });
  for (const name of readdirSync(`${root}/lib`)) rmSync(`${root}/lib/${name}`, { recursive: true });
  renameSync(place.path('.git/runthrough'), place.path('.runthrough'));
  rmSync(place.path('.runthrough/worktrees-folder'));
  mkdirSync(place.path('.runthrough/worktrees'));
  place.git('worktree', 'move', root, '.runthrough/worktrees/w');
  place.write('.runthrough/worktrees/w/.git', 'gitdir: ../../../.git/worktrees/w\n');
  submodule('.runthrough/worktrees/w', 'update', '--init');
  place.write('.runthrough/worktrees/w/runs/w/plan.md', 'Uncommitted work');
  return place;
}

function expectMigrated(place, env, note, status = 'working') {
  const { worktree, state_dir } = place.json('status w', { env });
  expect([state_dir, existsSync(place.path('.runthrough'))], note).toEqual([
    place.path('.git/runthrough/runs/w'),
    false,
  ]);
  expect(
    place.json('list', { env }).map(({ status }) => status),
    note,
  ).toEqual(['working', status]);
  expect(place.git('-C', worktree.path, 'status', '--short', '-uall'), note).toBe(
    '?? runs/w/execution-log.md\n?? runs/w/plan.md\n',
  );
  expect(place.git('-C', `${worktree.path}/lib`, 'rev-parse', '--show-toplevel'), note).toBe(`${worktree.path}/lib\n`);
  expect(place.git('worktree', 'list', '--porcelain'), note).toContain(`worktree ${worktree.path}\n`);
  return worktree;
}

test('the first command moves what 0.1.0 left, even from inside a worktree, and the run goes on', () => {
  const place = oldProject();
  expect(place.json('complete', { cwd: '.runthrough/worktrees/w' })).toMatchObject({
    id: 'w',
    status: 'awaiting_review',
  });
  expectMigrated(place, {}, '', 'awaiting_review');
  place.cli('approve w');
  expect(place.git('show', 'runthrough/w:runs/w/plan.md')).toContain('Uncommitted work');
});

const isApart = existsSync('/dev/shm') && statSync('/dev/shm').dev !== statSync(ROOT).dev;
test.each(isApart ? ['this file system', 'another'] : ['this file system'])(
  'a migration to %s survives a kill before any of its writes',
  (where) => {
    const original = oldProject();
    const env = {};
    if (where === 'another') {
      env.XDG_STATE_HOME = mkdtempSync('/dev/shm/runthrough-');
      onTestFinished(() => rmSync(env.XDG_STATE_HOME, { recursive: true }));
    }
    let kills = 0;
    for (let at = 1; kills === at - 1; at++) {
      const place = project();
      execFileSync('cp', ['-a', `${original.root}/.`, place.root]);
      const { signal } = place.cli('list', {
        node: ['--require', `${ROOT}/tests/support/kill-at.cjs`],
        env: { ...env, KILL_AT: String(at) },
      });
      if (signal) kills += 1;
      expectMigrated(place, env, `killed at ${at}`);
    }
    expect(kills).toBeGreaterThan(10);
  },
  300_000,
);

test('several commands at once migrate it once', async () => {
  const place = oldProject();
  const results = await Promise.all([1, 2, 3].map(() => place.spawn('list --json')));
  expect(results.map(({ stdout }) => JSON.parse(stdout).length)).toEqual([2, 2, 2]);
  expectMigrated(place);
});

test('nothing moves under a supervisor that is still at work, and nothing is overwritten', () => {
  const place = oldProject();
  symlinkSync(ownIdentity(), place.path('.runthrough/runs/r/supervisor.lock'));
  expect(place.cli('list')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`process ${process.pid} is running r`),
  });
  rmSync(place.path('.runthrough/runs/r/supervisor.lock'));
  expectMigrated(place);

  place.write('.runthrough/runs/r/ledger.jsonl', 'Written by the old release since');
  expect([place.json('status r').status, readdirSync(place.path('.runthrough/runs'))]).toEqual(['working', ['r']]);
  expect(place.cli('doctor').stdout).toContain('.runthrough/runs/r');
});
