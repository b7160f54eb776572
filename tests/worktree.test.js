import { chmodSync, cpSync, existsSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, ROOT } from './support/project.js';

const WORKFLOW = {
  schema_version: 1,
  commands: { built: ['node', 'app.js'] },
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['app.js'], prerequisites: [{ command_succeeds: 'built' }] },
  ],
};
const TREE = '.runthrough/worktrees';
const repository = (files) => project({ 'workflow.yaml': WORKFLOW, 'app.js': 'process.exit(1)', ...files }).commit();
const subjects = (place, branch) => place.git('log', '--format=%s', branch).trim().split('\n');

function plan(place, id, root = `${TREE}/${id}`, cwd = '.') {
  place.write(`${root}/runs/${id}/plan.md`, `The plan of ${id}.`);
  return [place.cli(['complete', id], { cwd }), place.cli(['approve', id], { cwd })];
}

test('two runs share a repository, each with a commit at each approval, and the main checkout is left alone', () => {
  const place = repository();
  place.write('.git/hooks/pre-commit', '#!/bin/sh\nexit 1');
  chmodSync(place.path('.git/hooks/pre-commit'), 0o755);
  for (const id of ['a', 'b'])
    expect(place.cli(`start . Task-${id} --id ${id} --worktree`).stdout).toContain(`${TREE}/${id}/runs/${id}/plan.md`);
  for (const id of ['a', 'b']) plan(place, id);
  place.write(`${TREE}/a/app.js`, '// Mended.');
  expect(place.cli('complete b').status).toBe(1);
  // From inside a worktree, its run is the one that is meant.
  for (const command of ['complete', 'approve']) expect(place.cli(command, { cwd: `${TREE}/a` }).status).toBe(0);

  expect(subjects(place, 'runthrough/a')).toEqual(['build: Task-a', 'plan: Task-a', 'Begin']);
  expect(subjects(place, 'runthrough/b')).toEqual(['plan: Task-b', 'Begin']);
  expect(place.git('show', 'runthrough/a:runs/a/plan.md')).toContain('status: approved');
  expect([
    subjects(place, 'HEAD'),
    place.git('status', '--short'),
    place.git('-C', `${TREE}/a`, 'status', '--short'),
  ]).toEqual([['Begin'], '', '']);
  expect(existsSync(place.path(`${TREE}/a/.runthrough`))).toBe(false);

  place.git('merge', 'runthrough/a');
  place.git('worktree', 'remove', `${TREE}/a`);
  expect(place.json('status a')).toMatchObject({ status: 'complete', broken_locks: [] });
  expect(place.cli('status a').stdout).toContain('Its artifacts are in runs/a.');
});

test("a link to the main checkout's ignored folder is not committed, since a merge would delete that folder", () => {
  const place = repository({ '.gitignore': '.venv/', '.venv/python': '' });
  expect(place.cli('start . Task --id a --worktree').stdout).toContain('Install there what those commands need');
  symlinkSync(place.path('.venv'), place.path(`${TREE}/a/.venv`));
  expect(plan(place, 'a')[1]).toMatchObject({ status: 2, stderr: expect.stringContaining('.git/info/exclude') });
  place.write('.git/info/exclude', '.venv');
  place.cli('advance a');
  place.git('merge', 'runthrough/a');
  expect([subjects(place, 'HEAD'), place.read('.venv/python')]).toEqual([['plan: Task', 'Begin'], '']);
});

test('a commit that fails is made by the next command, once', () => {
  const place = repository();
  place.cli('start . Task --id a --worktree');
  place.write('.git/worktrees/a/index.lock', '');
  expect(plan(place, 'a')[1]).toMatchObject({ status: 2, stderr: expect.stringContaining('index.lock') });
  expect(place.json('status a').phase).toBe('build');
  place.git('-c', 'alias.unlock=!rm .git/worktrees/a/index.lock', 'unlock');
  place.cli('advance a');
  place.write('.runthrough/runs/a/settled', '');
  place.cli('advance a');
  expect(subjects(place, 'runthrough/a')).toEqual(['plan: Task', 'Begin']);
});

test('a copy of the project commits to itself, and a lost worktree comes with its remedy', () => {
  const place = repository();
  place.cli('start . Task --id a --worktree');
  const copy = project();
  cpSync(place.root, copy.root, { recursive: true });
  plan(copy, 'a');
  expect([copy, place].map((one) => subjects(one, 'runthrough/a').length)).toEqual([2, 1]);

  place.git('worktree', 'remove', '--force', `${TREE}/a`);
  const [, remedy] = /&& git (.*)/.exec(place.cli('complete a').stderr);
  place.git(...remedy.split(' '));
  expect(plan(place, 'a')[1].status).toBe(0);
});

test('a refused start leaves no worktree, a taken branch is not used, and the project may be a folder of the repository', () => {
  const place = project({ 'app/workflow.yaml': WORKFLOW, 'app/runthrough.yaml': '' }).commit();
  const cli = (args) => place.cli(args, { cwd: 'app' });
  expect(cli('start . Task --worktree --tier none').status).toBe(2);
  expect(place.git('branch', '--list', 'runthrough/*')).toBe('');
  place.git('branch', 'runthrough/task');
  expect(cli('start . Task --worktree --id task')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('exists already'),
  });
  cli('start . Task --worktree');
  plan(place, 'task-2', `app/${TREE}/task-2/app`, 'app');
  expect(place.git('show', 'runthrough/task-2:app/runs/task-2/plan.md')).toContain('The plan');
});

const killedAt = (at) => ({ node: ['--require', `${ROOT}/tests/support/kill-at.cjs`], env: { KILL_AT: String(at) } });

test('a start that is killed before any of its writes can be given again', () => {
  let leftovers = 0;
  for (let at = 1; ; at++) {
    const place = repository();
    place.cli('start . Task --id a --worktree', killedAt(at));
    if (existsSync(place.path('.runthrough/runs/a'))) break;
    if (existsSync(place.path(`${TREE}/a`))) leftovers += 1;
    expect(place.json('start . Task --id a --worktree'), `at ${at}`).toMatchObject({ outcome: 'accepted' });
    expect(place.git('worktree', 'list').trim().split('\n')).toHaveLength(2);
  }
  expect(leftovers).toBeGreaterThan(0);
});

test.each([
  ['a changed file', (place) => place.write(`${TREE}/a/app.js`, 'Mine')],
  ['an ignored file', (place) => place.write(`${TREE}/a/secret`, 'Mine')],
  ['a commit', (place) => place.git('-C', `${TREE}/a`, 'commit', '--allow-empty', '-m', 'Mine')],
  ['another branch', (place) => place.git('-C', `${TREE}/a`, 'switch', '-c', 'mine')],
])('a worktree with no run and %s is left alone', (_, change) => {
  const place = repository({ '.gitignore': 'secret\n' });
  place.git('worktree', 'add', '-b', 'runthrough/a', `${TREE}/a`);
  change(place);
  expect(place.cli('start . Task --id a --worktree')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('exists already'),
  });
  expect(existsSync(place.path(`${TREE}/a/app.js`))).toBe(true);
});

test('the refusal has the commands that remove a worktree which git did not finish', () => {
  const place = repository();
  place.git(
    'worktree',
    'add',
    '--lock',
    '--reason',
    'initializing',
    '--no-checkout',
    '-b',
    'runthrough/a',
    `${TREE}/a`,
  );
  place.write('.git/worktrees/a/HEAD', `${'0'.repeat(40)}\n`);
  const [, removal] = place.cli('start . Task --id a --worktree').stderr.trim().split(' run: ');
  for (const command of removal.split('; ')) place.git(...command.split(' ').slice(1));
  expect(place.json('start . Task --id a --worktree')).toMatchObject({ outcome: 'accepted' });
});

test('starts that race for one task each get a worktree of their own', async () => {
  const place = repository();
  const starts = await Promise.all([1, 2, 3].map(() => place.spawn('start . Task --worktree --json')));
  expect(starts.map(({ stdout }) => JSON.parse(stdout).id).sort()).toEqual(['task', 'task-2', 'task-3']);
  expect(place.git('worktree', 'list').trim().split('\n')).toHaveLength(4);
});
