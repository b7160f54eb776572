// A run in a repository that people use too: unfinished merges, other branches, submodules, hooks and clean-ups.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HAS_LFS } from '../../../scripts/programs.js';
import { walk } from '../../../src/base/fs/files.ts';
import { projectRepositorySettings } from '../../../src/workflow/load/project-file.ts';
import { example } from '../../support/manual.js';
import { ENV, project, ROOT, started, worktreeOf } from '../../support/project.js';
import { BUILD, inWorktree, LINES, PLAN, SIGN } from '../../support/repository.js';
import { tracked } from '../../support/tracked.js';

const FILE_URLS = { ...ENV, GIT_ALLOW_PROTOCOL: 'file' };
const subjects = (run) => run.work.git('log', '--format=%s').split('\n');

test.each([
  ['merge', /A merge is unfinished.*src\/a\.js has a conflict/s],
  ['rebase', /A rebase is unfinished/],
  ['cherry-pick', /A cherry-pick is unfinished/],
])('an unfinished %s blocks a claim', async (how, reason) => {
  const run = await inWorktree();
  run.work.write('src/a.js', 'ours\n');
  run.work.git('commit', '--all', '--message', 'Ours');
  run.onMain({ 'src/a.js': 'theirs\n' });
  expect(() => run.work.git(how, run.git('branch', '--show-current').trim())).toThrow();
  expect((await run.complete()).reasons.join('\n')).toMatch(reason);
  run.work.git(how, '--abort');
  expect((await run.complete()).outcome).toBe('accepted');
});

test('another branch blocks a claim, but a new name for the same work does not', async () => {
  const place = project({ 'workflow.yaml': { schema_version: 1, phases: [BUILD] }, 'runthrough.yaml': '' }).commit();
  place.git('switch', '--create', 'other');
  place.commit().git('switch', '-');
  place.cli('start . Task');
  place.git('switch', 'other');
  expect(place.json('complete').reasons).toEqual([
    expect.stringMatching(/The branch other is checked out.*"git switch \w+"/),
  ]);
  place.git('switch', '-');
  place.git('switch', '--create', 'feature');
  expect(place.json('complete').status).toBe('complete');
});

test('a worktree gets its submodules, its listed files and its set-up, and an edit in a submodule blocks a claim', async () => {
  const library = project({ 'lib.txt': 'one' }).commit();
  const setup = [
    'node',
    '-e',
    'fs.writeFileSync("built", fs.readFileSync("vendor/lib/lib.txt") + fs.readFileSync("local/a.txt"))',
  ];
  const { root, ...place } = await started(
    { commands: { setup }, phases: [{ ...BUILD, writes: ['**'] }] },
    { files: { '.gitignore': 'local\nother\nbuilt\n', 'local/a.txt': '!', other: '' } },
  );
  place.write('runthrough.yaml', `${place.read('runthrough.yaml')}\nworktree: { copy: local/ }`);
  place.commit();
  execFileSync('git', ['submodule', '--quiet', 'add', library.root, 'vendor/lib'], { cwd: root, env: FILE_URLS });
  place.commit().write('draft.js', '');
  expect(place.cli('start . Task --id w --worktree', { env: FILE_URLS }).all).toContain(
    'lacks your uncommitted changes to draft.js',
  );
  const work = worktreeOf(place, 'w');
  expect([work.read('built'), existsSync(work.path('other'))]).toEqual(['one!', false]);

  work.write('vendor/lib/lib.txt', 'two');
  expect(place.json('complete w').reasons).toEqual([
    expect.stringContaining('The submodule vendor/lib has changes that no commit holds'),
  ]);
  work.write('vendor/lib/lib.txt', 'one');
  expect(place.json('complete w').status).toBe('complete');

  library.write('lib.txt', 'three');
  library.commit();
  execFileSync('git', ['-C', 'vendor/lib', 'pull', '--quiet'], { cwd: root, env: FILE_URLS });
  place.commit();
  expect([
    place.json('sync w', { env: FILE_URLS }).status,
    work.read('built'),
    place.json('verify w --complete').flaws,
  ]).toEqual(['complete', 'three!', []]);
  work.write('vendor/lib/lib.txt', 'Only here');
  place.git('-C', work.path('vendor/lib'), 'stash');
  expect(place.cli('clean w')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('work that is nowhere else'),
  });
});

test.skipIf(!HAS_LFS)('LFS files are checked out, and their objects are pushed', async () => {
  const filter = ['clean -- %f', 'smudge -- %f', 'filter-process'].map((words) => `git-lfs ${words}`);
  const home = project({
    '.gitconfig': `[filter "lfs"]\nclean = ${filter[0]}\nsmudge = ${filter[1]}\nprocess = ${filter[2]}\nrequired\n`,
  });
  ENV.HOME = home.root;
  onTestFinished(() => delete ENV.HOME);
  const files = { '.gitattributes': '*.bin filter=lfs -text\n', 'src/old.bin': 'old bytes' };
  const { submit, read, top, origin } = await tracked([{ id: 'build', writes: ['src/**'] }], {
    flags: ['--worktree'],
    files,
  });
  expect(read(`${top}/src/old.bin`)).toBe('old bytes');
  expect((await submit('src/new.bin', 'new bytes')).degraded).toEqual([]);
  const [, id] = /oid sha256:(\w+)/.exec(origin.git('show', 'runthrough/r:src/new.bin'));
  expect(origin.read(`lfs/objects/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`)).toBe('new bytes');
});

test("a hook's variables send no work to another repository", async () => {
  const other = project().commit();
  const variables = {
    GIT_DIR: other.path('.git'),
    GIT_INDEX_FILE: other.path('.git/index'),
    GIT_WORK_TREE: other.root,
  };
  const run = await inWorktree([BUILD], { env: { ...ENV, ...variables } });
  expect(run.cli('start . Task --id second --worktree', { env: variables }).status).toBe(0);
  await run.build();
  expect([other.git('for-each-ref').trim().split('\n').length, other.git('ls-files'), subjects(run)]).toEqual([
    1,
    '',
    ['A task', 'Begin'],
  ]);
});

test('a signature that fails is named, and the next command commits', async () => {
  const run = await inWorktree([BUILD]);
  run.git('config', 'commit.gpgSign', 'true');
  run.git('config', 'gpg.program', 'false');
  run.work.write('src/a.js', 'one');
  expect(run.cli('complete').all).toContain('git could not sign the commit');
  run.git('config', 'commit.gpgSign', 'false');
  expect([run.json('advance r').status, subjects(run), run.work.git('status', '--short')]).toEqual([
    'complete',
    ['A task', 'Begin'],
    '',
  ]);
});

test('the execution log stops neither a rebase nor "git stash pop"', async () => {
  const run = await started({ phases: [PLAN, BUILD] }, { git: true });
  run.git('stash', '--include-untracked');
  await run.complete();
  run.git('stash', 'pop');
  run.write('runs/r/plan.md', 'A plan.');
  run.commit();
  await run.complete();
  expect(run.git('status', '--short')).toBe('');
  await run.review('approve');
  await run.complete();
  expect(run.read('runs/r/execution-log.md')).toMatch(/gate.blocked.*review.requested.*run.completed/s);
});

test.each([
  [{}, ['A task']],
  [{ message: 'feat({run}): {summary}' }, ['feat(r): A task']],
  [{ per_phase: true }, ['sign: A task', 'build: A task']],
])('with commits: %j, the history is %j', async (commits, expected) => {
  const run = await inWorktree();
  run.write('runthrough.yaml', `${run.read('runthrough.yaml')}\ncommits: ${JSON.stringify(commits)}`);
  await run.build();
  await run.review('approve');
  expect([subjects(run).slice(0, -1), run.work.git('log', '-1', '--format=%b')]).toEqual([
    expected,
    expect.stringContaining('owner approved sign.'),
  ]);
});

test.each([
  ['Исправить вход в систему', 'ispravit-vkhod-v-sistemu'],
  ['修复登录错误', 'xiufu-denglu-cuowu'],
  ['Größe ändern 🎉', 'grosse-andern'],
])('the task "%s" gives the id %s', async (task, id) => {
  expect((await started({ phases: [PLAN] }, { start: { id: undefined, task } })).result.id).toBe(id);
});

async function finished() {
  const run = await inWorktree([PLAN, BUILD, SIGN]);
  run.work.write('runs/r/plan.md', 'A plan.');
  await run.complete();
  await run.review('approve');
  await run.build('A first try.');
  await run.review('request_changes', { note: 'Again.' });
  await run.build();
  return run;
}

test('clean keeps an open run, commits loose work, and leaves what verify and the page use', async () => {
  const run = await finished();
  expect([run.cli('clean').stdout, run.cli('clean r').status]).toEqual([
    expect.stringContaining('nothing to remove'),
    1,
  ]);
  await run.review('approve');
  run.work.git('update-index', '--assume-unchanged', 'src/b.js');
  run.work.write('src/b.js', 'Unseen.');
  expect(run.cli('clean r').stdout).toContain('hidden from git');
  run.work.write('src/b.js', LINES);
  run.work.write('notes.txt', 'Loose.');
  expect(run.json('clean')).toMatchObject([{ id: 'r', refs: 2, worktree: { hadLooseWork: true } }]);
  run.git('gc', '--prune=now', '--quiet');
  expect([existsSync(run.work.root), run.git('worktree', 'list').trim().split('\n').length]).toEqual([false, 1]);
  expect([run.git('show', 'runthrough/r:notes.txt'), await run.runtime.verify('r'), await run.changedFiles()]).toEqual([
    'Loose.',
    [],
    ['src/a.js'],
  ]);
  expect(await run.runtime.artifact('r', 'plan.md')).toContain('A plan.');
  expect(run.json('verify r --complete').flaws).toEqual([]);
  run.git('merge', 'runthrough/r');
  expect([run.json('verify r --complete').flaws, run.cli('pr-body r').status, run.read('src/a.js')]).toEqual([
    [],
    0,
    LINES.replace('one', 'ONE'),
  ]);
});

test('clean keeps the ignored files that are nowhere else', async () => {
  const run = await inWorktree([PLAN]);
  run.write('.git/info/exclude', '*.db\n.env\nout/\nnode_modules/\n.lint/\n');
  run.write('.env', 'A=1');
  const rebuilt = ['node_modules/a/a.js', 'out/node_modules/a.js', '.lint/CACHEDIR.TAG', '.env'];
  for (const path of ['results.db', 'out/deep/plot.png', ...rebuilt]) run.work.write(path, 'A=1');
  await run.review('cancel');
  const [{ worktree }] = run.json('clean');
  expect([...walk(worktree.ignored)]).toEqual(['out/deep/plot.png', 'results.db']);
});

test('a kill at any write of clean loses nothing', { timeout: 300_000 }, async () => {
  for (let at = 1, isKilled = true; isKilled; at++) {
    const run = await inWorktree([PLAN]);
    run.work.write('runs/r/plan.md', 'A plan.');
    await run.complete();
    await run.review('approve');
    run.work.write('notes.txt', 'Loose.');
    const kill = { node: ['--require', join(ROOT, 'tests/support/kill-at.cjs')], env: { KILL_AT: String(at) } };
    isKilled = run.cli('clean', kill).signal === 'SIGKILL';
    expect([await run.runtime.verify('r'), run.cli('clean r').status], `at ${at}`).toEqual([[], 0]);
    expect(
      [
        run.git('show', 'runthrough/r:notes.txt'),
        await run.runtime.verify('r'),
        run.git('worktree', 'list').includes('runthrough/r'),
      ],
      `at ${at}`,
    ).toEqual(['Loose.', [], false]);
    expect(isKilled || at > 2).toBe(true);
  }
});

test("the manual's settings are valid, and a mistake in one names its place", () => {
  const settings = (text) => projectRepositorySettings(project({ 'runthrough.yaml': text }).root);
  expect(settings(example('docs/guides/branches.md', 'worktree:')).worktree.copy).toEqual([
    'config/local.json',
    'certs/',
  ]);
  expect(() => settings('commits: {message: "{title}"}')).toThrow(/commits\.message.*summary, phase/s);
  expect(() => settings('worktree: {copy: ../secrets}')).toThrow(/worktree\.copy.*inside the project/s);
});

test("after clean, verify notices a change on the run's branch", async () => {
  const run = await inWorktree([BUILD]);
  await run.build();
  run.work.git('switch', '--create', 'other', 'HEAD^');
  run.cli('advance r');
  run.work.git('switch', 'runthrough/r');
  run.work.write('src/b.js', 'Unreviewed.');
  run.cli('clean');
  expect(run.json('verify r --complete').flaws).toMatchObject([{ kind: 'changed', path: 'src/b.js' }]);
});
