// The default branch moves while a run is under way.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, started, worktreeOf } from '../../support/project.js';
import { BUILD, cloneOf, inWorktree, LINES, PLAN, SIGN } from '../../support/repository.js';

const THEIRS = {
  'src/a.js': LINES.replace('seven', 'SEVEN'),
  'src/theirs.js': 'theirs\n',
  'src/b.js': null,
  '.gitignore': 'dist\n',
};
const BOTH = LINES.replace('one', 'ONE').replace('seven', 'SEVEN');
const events = ({ entries }) => entries.map(({ event }) => event);

test("an open review and an approval stand, and show only the run's own change", async () => {
  const run = await inWorktree();
  await run.build();
  const { review } = await run.status();
  run.onMain(THEIRS);
  expect(run.cli('status').stdout).toMatch(/1 commit behind \w+\. To merge: runthrough sync r/);
  expect(events(run.json('sync'))).toEqual(['run.base_moved', 'run.rechecked']);
  expect([run.work.read('src/a.js'), existsSync(run.work.path('src/b.js')), await run.changedFiles()]).toEqual([
    BOTH,
    false,
    ['src/a.js'],
  ]);
  expect(run.json('status')).toMatchObject({ review: { id: review.id, commands: [{ stale: false }] } });
  expect([run.json('status').behind, run.json('sync').entries]).toEqual([undefined, []]);
  expect((await run.review('approve', { review: review.id })).outcome).toBe('accepted');

  run.onMain({ 'src/more.js': 'more\n' });
  expect(run.json('sync r').status).toBe('complete');
  expect([await run.runtime.verify('r', { complete: true }), await run.changedFiles()]).toEqual([[], ['src/a.js']]);
  expect(run.cli('record r --out recorded').all).toContain('a scenario has no step');
});

test('a conflict goes to the agent, no commit gets its markers, and the person sees only what differs', async () => {
  const run = await inWorktree();
  await run.build();
  await run.review('approve');
  run.onMain({ 'src/a.js': LINES.replace('one', 'uno'), 'src/theirs.js': 'theirs\n' });
  expect(run.cli('status r').stdout).toContain('would conflict in src/a.js');
  expect(run.json('sync r')).toMatchObject({ status: 'working', phase: 'build' });
  expect(await run.runtime.taskDocument('r')).toMatch(/default branch was merged in.*conflict.*src\/a\.js/s);
  expect((await run.complete()).reasons).toEqual([expect.stringContaining('src/a.js still has conflict markers')]);

  await run.build(LINES.replace('one', 'UNO'));
  const { changes } = await run.runtime.evidence('r');
  expect([changes.files, await run.changedFiles()]).toEqual([['src/a.js'], ['src/a.js']]);
  await run.review('approve');
  expect(run.work.git('log', '--patch', '-m', '--', 'src')).not.toContain('<<<<<<<');
  expect(run.work.git('log', '--first-parent', '--format=%s').split('\n')).toEqual([
    'Resolve conflicts: A task',
    expect.stringMatching(/^Merge \w+ into runthrough\/r$/),
    'A task',
    'Begin',
  ]);
  expect([await run.runtime.verify('r', { complete: true }), run.work.git('status', '--short')]).toEqual([[], '']);
});

test('a gate that no longer holds sends the run back, and a conflict that no phase may resolve changes nothing', async () => {
  const run = await inWorktree();
  await run.build();
  run.onMain({ broken: '' });
  expect(run.json('sync')).toMatchObject({
    phase: 'build',
    feedback: { note: expect.stringContaining('gate of sign no longer holds') },
  });
  run.work.write('README', 'ours\n');
  run.onMain({ README: 'theirs\n' });
  expect([run.cli('sync').all, run.work.read('README')]).toEqual([
    expect.stringMatching(/Merge by hand.*README/s),
    'ours\n',
  ]);
});

test('uncommitted work is merged, and stays uncommitted, also without a worktree', async () => {
  const run = await started({ phases: [BUILD] }, { files: { 'src/a.js': LINES, 'src/b.js': LINES }, git: true });
  const main = run.git('branch', '--show-current').trim();
  run.git('switch', '--create', 'feature');
  run.git('switch', main);
  run.write('src/a.js', LINES.replace('seven', 'SEVEN'));
  run.git('commit', '--message', 'Theirs', 'src/a.js');
  run.git('switch', 'feature');
  run.git('branch', '--move', main, 'main-line');
  run.git('config', 'init.defaultBranch', 'main-line');
  run.write('src/a.js', LINES.replace('one', 'ONE'));
  run.write('src/new.js', 'new');
  expect(run.cli('sync').status).toBe(0);
  expect([run.read('src/a.js'), run.git('status', '--short', 'src')]).toEqual([BOTH, ' M src/a.js\n?? src/new.js\n']);
});

test.each(['merge', 'rebase'])('a %s by hand is followed', async (how) => {
  const run = await inWorktree();
  await run.build();
  run.onMain(THEIRS);
  run.work.git(how, run.git('branch', '--show-current').trim());
  expect(await run.changedFiles()).toEqual(['src/a.js']);
  expect(events(await run.review('approve'))).toEqual([
    'run.base_moved',
    'run.rechecked',
    'phase.approved',
    'run.completed',
  ]);
  expect(await run.runtime.verify('r', { complete: true })).toEqual([]);
});

test("work that is committed on the default branch itself stays the run's own", async () => {
  const run = await started({ phases: [{ ...BUILD, advance: 'review' }] }, { files: { 'src/a.js': LINES }, git: true });
  run.write('src/a.js', 'mine\n');
  run.commit().git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  await run.complete();
  expect((await run.runtime.evidence('r')).diff).toContain('+mine');
});

test.each([1, 301])(
  'after "Update branch", a change of %i files verifies, and one slipped into the merge does not',
  async (count) => {
    const run = await inWorktree();
    for (let at = 1; at < count; at++) run.work.write(`src/many/${at}.js`, `${at}`);
    await run.build();
    await run.review('approve');
    run.cli('attest r');
    run.onMain(THEIRS);
    const clone = cloneOf(run, 'runthrough/r');
    clone.git('merge', 'origin/HEAD');
    run.work.git('merge', run.git('branch', '--show-current').trim());
    const flaws = () => clone.json('verify r --complete').flaws.map(({ path }) => path);
    expect([flaws(), run.json('verify r --complete').flaws]).toEqual([[], []]);
    for (const place of [clone, run.work]) place.write('src/theirs.js', 'slipped in\n');
    expect(flaws()).toContain(count === 1 ? 'src/theirs.js' : 'The project');
    expect(run.json('verify r --complete').flaws).toMatchObject([{ path: 'src/theirs.js' }]);
    clone.git('rm', '--force', 'src/theirs.js');
    expect(flaws()).not.toEqual([]);
  },
);

test('a kill at any write of sync loses nothing', { timeout: 300_000 }, async () => {
  for (let at = 1, isKilled = true; isKilled; at++) {
    const run = await inWorktree([PLAN, { ...BUILD, advance: 'review' }]);
    run.work.write('runs/r/plan.md', 'A plan.');
    await run.complete();
    await run.review('approve');
    run.work.write('src/a.js', LINES.replace('one', 'ONE'));
    run.onMain(THEIRS);
    const kill = { node: ['--require', join(ROOT, 'tests/support/kill-at.cjs')], env: { KILL_AT: String(at) } };
    isKilled = run.cli('sync', kill).signal === 'SIGKILL';
    expect(run.cli('sync').status, `at ${at}`).toBe(0);
    expect(
      [run.work.read('src/a.js'), run.work.git('status', '--short', 'src'), await run.runtime.verify('r')],
      `at ${at}`,
    ).toEqual([BOTH, 'M src/a.js', []]);
    expect(isKilled || at > 5).toBe(true);
  }
});

test('a run moves to a changed workflow where its history fits', async () => {
  const run = await started({ phases: [PLAN, BUILD] }, { git: true });
  run.write('runs/r/plan.md', 'A plan.');
  await run.complete();
  await run.review('approve');
  run.write('runthrough.yaml', { model: 'another' });
  expect([run.json('status').changed_settings, run.json('repin').code]).toEqual([[], 'nothing_to_do']);
  run.write('workflow.yaml', { schema_version: 1, phases: [{ id: 'design' }, PLAN, BUILD] });
  expect(run.cli('repin').all).toContain('has been through plan, where it now has design');

  run.write('workflow.yaml', {
    schema_version: 1,
    phases: [PLAN, { ...BUILD, writes: ['lib/**'] }, { ...SIGN, prerequisites: [] }],
  });
  expect(run.cli('status').stdout).toMatch(/the phase build, the phase sign\. To use them: runthrough repin r/);
  expect(run.cli('repin --note Moved', { env: { CLAUDECODE: '1' } }).status).toBe(1);
  expect(run.json('repin --note Moved').entries).toMatchObject([
    { event: 'run.repinned', note: 'Moved' },
    { event: 'phase.entered' },
  ]);
  expect([
    (await run.runtime.write('r', 'lib/a.js', '')).outcome,
    (await run.runtime.write('r', 'src/a.js', '')).outcome,
  ]).toEqual(['accepted', 'refused']);
  await run.complete();
  expect([(await run.status()).phase, run.json('status').changed_settings]).toEqual(['sign', []]);
});

test.each([
  ['lib/a/b.js', 'lib/a'],
  ['lib/a', 'lib/a/b.js'],
  ['dist/x', 'dist'],
])('an uncommitted %s is not given up for their %s', async (ours, theirs) => {
  const run = await inWorktree([BUILD], { files: { '.gitignore': 'dist/\n' } });
  run.work.write(ours, 'Only here.');
  run.onMain({ [theirs]: 'theirs\n' });
  expect([run.cli('sync').all, run.work.read(ours)]).toEqual([
    expect.stringContaining(`${ours} is not committed`),
    'Only here.',
  ]);
});

test('the base moves though it has a commit that was never pushed, and moves back when the merge is undone', async () => {
  const run = await inWorktree();
  await run.build();
  const [base, before] = [run.git('rev-parse', 'HEAD').trim(), run.work.git('rev-parse', 'HEAD')];
  run.onMain(THEIRS);
  run.cli('sync');
  run.work.git('reset', '--hard', before);
  expect(run.json('advance')).toMatchObject({ status: 'awaiting_review', review: { base } });

  run.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  run.git('switch', '--force-create', 'main', base);
  run.onMain({ 'src/unpushed.js': 'mine\n' });
  run.cli('start . Task --id u --worktree');
  worktreeOf(run, 'u').write('src/new.js', 'new\n');
  for (const words of ['complete u', 'complete u', 'approve u']) run.cli(words);
  expect([run.json('sync u').status, run.json('verify u --complete').flaws]).toEqual(['complete', []]);
});

test('markers that a merge by hand has committed block a claim', async () => {
  const run = await inWorktree();
  await run.build();
  run.onMain({ 'src/a.js': 'theirs\n' });
  expect(() => run.work.git('merge', run.git('branch', '--show-current').trim())).toThrow();
  run.work.git('commit', '--all', '--no-edit');
  expect(run.json('advance').phase).toBe('build');
  expect((await run.complete()).reasons).toEqual([expect.stringContaining('still has conflict markers')]);
});

test('a run that was repinned to uncommitted files verifies once they are committed, synced and repinned', async () => {
  const run = await inWorktree([BUILD]);
  run.write('workflow.yaml', { schema_version: 1, phases: [{ ...BUILD, writes: ['lib/**'] }] });
  expect(run.cli('repin').all).toContain('sync, and repin again');
  run.commit();
  expect(['sync', 'repin', 'complete', 'verify r --complete'].map((words) => run.cli(words).status)).toEqual([
    0, 0, 0, 0,
  ]);
});
