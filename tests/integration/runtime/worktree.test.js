import { chmodSync, cpSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { project, ROOT, withSandboxIfAny, worktreeOf } from '../../support/project.js';

const WORKFLOW = {
  schema_version: 1,
  commands: { built: ['node', 'app.js'] },
  phases: [
    { id: 'plan', artifacts_out: ['plan.md'] },
    { id: 'build', writes: ['app.js'], prerequisites: [{ command_succeeds: 'built' }] },
  ],
};
/** The folder of a project's worktrees, which its first start with one makes. */
const treesOf = (place) => place.read('.git/runthrough/worktrees-folder').trim();
function prepared(place) {
  place.cli('start . Task --id first --worktree');
  place.git('worktree', 'remove', '--force', `${treesOf(place)}/first`);
  return place;
}
const repository = (files) =>
  withSandboxIfAny(project({ 'workflow.yaml': WORKFLOW, 'app.js': 'process.exit(1)', ...files })).commit();
const subjects = (place, branch) => place.git('log', '--format=%s', branch).trim().split('\n');

function plan(place, id, root = `${treesOf(place)}/${id}`, cwd = '.') {
  place.write(`${root}/runs/${id}/plan.md`, `The plan of ${id}.`);
  return [place.cli(['complete', id], { cwd }), place.cli(['approve', id], { cwd })];
}

test('two runs share a repository, each with its own commits, and the main checkout is left alone', () => {
  const place = repository();
  place.write('.git/hooks/pre-commit', '#!/bin/sh\nexit 1');
  chmodSync(place.path('.git/hooks/pre-commit'), 0o755);
  for (const id of ['a', 'b'])
    expect(place.cli(`start . Task-${id} --id ${id} --worktree`).stdout).toContain(`/${id}/runs/${id}/plan.md`);
  for (const id of ['a', 'b']) plan(place, id);
  place.write(`${treesOf(place)}/a/app.js`, '// Mended.');
  expect(place.cli('complete b').status).toBe(1);
  // From inside a worktree, its run is the one that is meant.
  for (const command of ['complete', 'approve'])
    expect(place.cli(command, { cwd: `${treesOf(place)}/a` }).status).toBe(0);

  expect(subjects(place, 'runthrough/a')).toEqual(['Task-a', 'Begin']);
  expect(subjects(place, 'runthrough/b')).toEqual(['Task-b', 'Begin']);
  expect(place.git('show', 'runthrough/a:runs/a/plan.md')).toContain('status: approved');
  expect([
    subjects(place, 'HEAD'),
    place.git('status', '--short'),
    place.git('-C', `${treesOf(place)}/a`, 'status', '--short'),
  ]).toEqual([['Begin'], '', '']);
  expect(existsSync(place.path(`${treesOf(place)}/a/.runthrough`))).toBe(false);

  place.git('merge', 'runthrough/a');
  place.git('worktree', 'remove', `${treesOf(place)}/a`);
  expect(place.json('status a')).toMatchObject({ status: 'complete', broken_locks: [] });
  expect(place.cli('status a').stdout).toContain('Its artifacts are in runs/a.');
});

test("a link to the main checkout's ignored folder is not committed, since a merge would delete that folder", () => {
  const place = repository({ '.gitignore': '.venv/', '.venv/python': '' });
  expect(place.cli('start . Task --id a --worktree').stdout).toContain('Set commands.setup and worktree.copy');
  symlinkSync(place.path('.venv'), place.path(`${treesOf(place)}/a/.venv`));
  expect(plan(place, 'a')[1]).toMatchObject({ status: 2, stderr: expect.stringContaining('.git/info/exclude') });
  place.write('.git/info/exclude', '.venv');
  place.cli('advance a');
  place.git('merge', 'runthrough/a');
  expect([subjects(place, 'HEAD'), place.read('.venv/python')]).toEqual([['Task', 'Begin'], '']);
});

test('a commit that fails is made by the next command, once', () => {
  const place = repository();
  place.cli('start . Task --id a --worktree');
  place.write('.git/worktrees/a/index.lock', '');
  expect(plan(place, 'a')[1]).toMatchObject({ status: 2, stderr: expect.stringContaining('index.lock') });
  expect(place.json('status a').phase).toBe('build');
  place.git('-c', 'alias.unlock=!rm .git/worktrees/a/index.lock', 'unlock');
  place.cli('advance a');
  place.write('.git/runthrough/runs/a/settled', '');
  place.cli('advance a');
  expect(subjects(place, 'runthrough/a')).toEqual(['Task', 'Begin']);
});

test("a copy of the project does not work in the original's worktree, and a lost worktree comes with its remedy", () => {
  const place = repository();
  place.cli('start . Task --id a --worktree');
  const copy = project();
  cpSync(place.root, copy.root, { recursive: true });
  const recover = (one) => one.git(.../run: git (.*)/.exec(one.cli('complete a').stderr)[1].split(' '));
  recover(copy);
  plan(copy, 'a');
  expect([copy, place].map((one) => subjects(one, 'runthrough/a').length)).toEqual([2, 1]);

  rmSync(`${treesOf(place)}/a`, { recursive: true });
  recover(place);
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
  plan(place, 'task-2', worktreeOf(place, 'task-2', { cwd: 'app' }).root, 'app');
  expect(place.git('show', 'runthrough/task-2:app/runs/task-2/plan.md')).toContain('The plan');
});

const killedAt = (at) => ({ node: ['--require', `${ROOT}/tests/support/kill-at.cjs`], env: { KILL_AT: String(at) } });

test('a start that is killed before any of its writes can be given again', () => {
  let leftovers = 0;
  for (let at = 1; ; at++) {
    const place = repository();
    place.cli('start . Task --id a --worktree', killedAt(at));
    if (existsSync(place.path('.git/runthrough/runs/a'))) break;
    if (place.git('worktree', 'list').includes('runthrough/a')) leftovers += 1;
    expect(place.json('start . Task --id a --worktree'), `at ${at}`).toMatchObject({ outcome: 'accepted' });
    expect(place.git('worktree', 'list').trim().split('\n')).toHaveLength(2);
  }
  expect(leftovers).toBeGreaterThan(0);
});

test.each([
  ['a changed file', (place) => place.write(`${treesOf(place)}/a/app.js`, 'Mine')],
  ['an ignored file', (place) => place.write(`${treesOf(place)}/a/secret`, 'Mine')],
  ['a commit', (place) => place.git('-C', `${treesOf(place)}/a`, 'commit', '--allow-empty', '-m', 'Mine')],
  ['another branch', (place) => place.git('-C', `${treesOf(place)}/a`, 'switch', '-c', 'mine')],
])('a worktree with no run and %s is left alone', (_, change) => {
  const place = prepared(repository({ '.gitignore': 'secret\n' }));
  place.git('worktree', 'add', '-b', 'runthrough/a', `${treesOf(place)}/a`);
  change(place);
  expect(place.cli('start . Task --id a --worktree')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('exists already'),
  });
  expect(existsSync(place.path(`${treesOf(place)}/a/app.js`))).toBe(true);
});

test('the refusal has the commands that remove a worktree which git did not finish', () => {
  const place = prepared(repository());
  place.git(
    'worktree',
    'add',
    '--lock',
    '--reason',
    'initializing',
    '--no-checkout',
    '-b',
    'runthrough/a',
    `${treesOf(place)}/a`,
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
