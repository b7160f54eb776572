import { chmodSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { AuditSession } from '../../../src/runtime/guard/audit-session.ts';
import { OWNER, started } from '../../support/project.js';

const phases = [
  {
    id: 'work',
    writes: ['src/**'],
    artifacts_out: ['out.md', 'made.md', 'own.md'],
    generated: ['made.md'],
    private: ['own.md'],
  },
];
const files = { '.gitignore': 'build/\n', 'src/a.js': 'a', 'docs/a.md': 'a', 'tool.sh': 'a' };

async function found(change, options) {
  const run = await started({ phases }, { files, git: true, ...options });
  run.write('dirty.txt', 'A change from before the agent began.');
  const watch = await AuditSession.begin(run.runtime.handle('r'), 'work');
  await change(run);
  return (await watch.end()).map(({ change, path }) => `${change} ${path}`).sort();
}

test.each([
  [
    'its own files',
    (run) => ['src/b.js', 'runs/r/out.md', '.git/runthrough/runs/r/private/own.md'].map((path) => run.write(path, 'b')),
    [],
  ],
  [
    'ignored files, and a cache that ignores itself',
    (run) => ['build/x', '.cache/.gitignore', '.cache/x'].map((path) => run.write(path, '*')),
    [],
  ],
  ['a commit', (run) => run.commit(), []],
  [
    'a move',
    (run) => renameSync(run.path('docs/a.md'), run.path('docs/b.md')),
    ['added docs/b.md', 'deleted docs/a.md'],
  ],
  ['a new branch', (run) => run.git('branch', '--track', 'other'), []],
  ["git's settings", (run) => run.git('config', 'core.excludesFile', 'x'), ['changed .git/config']],
  ['a mode', (run) => chmodSync(run.path('tool.sh'), 0o755), ['changed tool.sh']],
  ['a link', (run) => symlinkSync('/etc', run.path('link')), ['added link']],
  ['uncommitted work', (run) => rmSync(run.path('dirty.txt')), ['deleted dirty.txt']],
  ['a change hidden by a commit', (run) => [run.write('docs/a.md', 'b'), run.commit()], ['changed docs/a.md']],
  [
    'a change hidden from the index',
    (run) => [run.git('update-index', '--assume-unchanged', 'tool.sh'), run.write('tool.sh', 'b')],
    ['changed tool.sh'],
  ],
  ['a file hidden by .gitignore', (run) => run.write('src/.gitignore', '*'), ['added src/.gitignore']],
  ["a file hidden by git's own list", (run) => run.write('.git/info/exclude', 'x'), ['changed .git/info/exclude']],
  ['a hook', (run) => run.write('.git/hooks/pre-commit', 'x'), ['added .git/hooks/pre-commit']],
  ['the settings', (run) => run.write('runthrough.yaml', 'reviewers: [agent]'), ['changed runthrough.yaml']],
  ['a generated artifact', (run) => run.write('runs/r/made.md', 'x'), ['added runs/r/made.md']],
  ['a private artifact in the open', (run) => run.write('runs/r/own.md', 'x'), ['added runs/r/own.md']],
  [
    'the folder of a run that does not exist',
    (run) => run.write('runs/other/out.md', 'x'),
    ['added runs/other/out.md'],
  ],
  [
    'an odd name',
    (run) => ['__proto__', 'a\nb'].map((path) => run.write(path, 'x')),
    ['added __proto__', 'added a\nb'],
  ],
])('an audit after %s', async (_, change, expected) => expect(await found(change)).toEqual(expected));

test('a phase that was skipped meanwhile no longer owns its artifacts', async () => {
  const run = await started({ phases: [{ id: 'work', artifacts_out: ['out.md'], skippable: true }, { id: 'rest' }] });
  const watch = await AuditSession.begin(run.runtime.handle('r'), 'work');
  await run.review('skip');
  run.write('runs/r/out.md', 'Late.');
  expect(await watch.end()).toMatchObject([{ event: 'guard.violated', path: 'runs/r/out.md' }]);
});

test('an audit needs no git, and leaves another run in the same checkout alone', async () => {
  const change = async (run) => {
    const { workflow } = await loadWorkflow(run.root, { root: run.root });
    await run.runtime.start(workflow, { id: 'other', task: 'Another', by: OWNER });
    await run.runtime.write('other', 'runs/other/out.md', 'x');
    run.write('docs/a.md', 'b');
  };
  expect(await found(change, { git: false })).toEqual(['changed docs/a.md']);
});

test("another process's claim is audited too, and verify and status name what stands", async () => {
  const run = await started({ phases: [{ id: 'work' }] }, { git: true });
  await AuditSession.begin(run.runtime.handle('r'), 'work');
  run.write('stray.txt', 'x');
  expect(run.cli('complete')).toMatchObject({ status: 1, stdout: expect.stringContaining('stray.txt was added') });
  expect(existsSync(run.path('.git/runthrough/runs/r/watch.json'))).toBe(true);
  expect(run.cli('verify')).toMatchObject({ status: 1, all: expect.stringContaining('stray.txt was added') });
  expect(run.json('status').violations).toEqual([{ path: 'stray.txt', change: 'added', was: null }]);
});
