// Where state and worktrees live, and how those of 0.1.0 get there.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { walk } from '../../../src/base/fs/files.ts';
import { ownIdentity } from '../../../src/base/process/identity.ts';
import { beginHistory } from '../../releases/history.js';
import { projectWithWorktrees, storedJson } from '../../releases/restore.js';
import { project, ROOT, worktreeOf } from '../../support/project.js';

const WORKFLOW = {
  schema_version: 1,
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['**'] },
  ],
};
const OLD_WORKTREE = '.runthrough/worktrees/working';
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

/** Two of the runs that 0.1.0 left: `plain`, and `working`, in whose worktree a person has checked out the submodule. */
function oldProject() {
  const [place, library] = [projectWithWorktrees(), project({ 'library.txt': 'A submodule\n' })];
  for (const id of ['in_review', 'complete']) {
    place.git('worktree', 'remove', '--force', `.runthrough/worktrees/${id}`);
    rmSync(place.path(`.runthrough/runs/${id}`), { recursive: true });
  }
  beginHistory(library.root, 'library.txt');
  place.git('config', 'submodule.lib.url', library.root);
  place.git('-C', OLD_WORKTREE, '-c', 'protocol.file.allow=always', 'submodule', 'update', '--init');
  return place;
}

function expectMigrated(place, env, note, changes = storedJson('0.1.0/worktrees/git-status.json').working) {
  const { worktree, state_dir } = place.json('status working', { env });
  expect([state_dir, existsSync(place.path('.runthrough'))], note).toEqual([
    place.path('.git/runthrough/runs/working'),
    false,
  ]);
  expect(
    place.json('list', { env }).map(({ status }) => status),
    note,
  ).toEqual(['working', 'working']);
  expect(place.git('-C', worktree.path, 'status', '--short', '-uall'), note).toBe(changes);
  expect(place.git('-C', `${worktree.path}/lib`, 'rev-parse', '--show-toplevel'), note).toBe(`${worktree.path}/lib\n`);
  expect(place.git('worktree', 'list', '--porcelain'), note).toContain(`worktree ${worktree.path}\n`);
}

test('the first command moves what 0.1.0 left, even from inside a worktree, and the run goes on', () => {
  const place = oldProject();
  const tasks = `${OLD_WORKTREE}/runs/working/tasks.md`;
  place.write(tasks, place.read(tasks).replace('[ ]', '[x]'));
  expect(place.json('complete', { cwd: OLD_WORKTREE })).toMatchObject({ id: 'working', phase: 'verification' });
  expectMigrated(place, {}, '', '');
  expect(place.git('show', 'runthrough/working:src/whom.cjs')).toContain('everyone');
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
  symlinkSync(ownIdentity(), place.path('.runthrough/runs/plain/supervisor.lock'));
  expect(place.cli('list')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`process ${process.pid} is running plain`),
  });
  rmSync(place.path('.runthrough/runs/plain/supervisor.lock'));
  expectMigrated(place);

  place.write('.runthrough/runs/plain/ledger.jsonl', 'Written by the old release since');
  expect([place.json('status plain').status, readdirSync(place.path('.runthrough/runs'))]).toEqual([
    'working',
    ['plain'],
  ]);
  expect(place.cli('doctor').stdout).toContain('.runthrough/runs/plain');
});
