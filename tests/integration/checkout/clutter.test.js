import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { brokenLocks } from '../../../src/engine/rules/locks.ts';
import { AuditSession } from '../../../src/runtime/guard/audit-session.ts';
import { started, worktreeOf } from '../../support/project.js';

const CLUTTER = ['.DS_Store', 'notes/.DS_Store', 'notes/Thumbs.db', 'notes/.a.md.swp', 'notes/a.md~', 'notes/#a.md#'];
const phases = [{ id: 'plan', artifacts_out: ['notes/'] }, { id: 'work' }];

test("an editor's or a file manager's files among the artifacts break no audit, review, lock or commit", async () => {
  const run = await started({ phases }, { git: true, start: { worktree: true } });
  const { write, path } = worktreeOf(run, 'r');
  const litter = (text) => [...CLUTTER, '../.DS_Store'].map((name) => write(`runs/r/${name}`, text));
  const audit = await AuditSession.begin(run.runtime.handle('r'), 'plan');
  litter('one');
  await audit.end();
  expect((await run.runtime.write('r', 'runs/r/notes/b.md~', 'x')).outcome).toBe('refused');
  expect((await run.complete()).outcome, 'they do not fill a folder').toBe('blocked');
  write('runs/r/notes/a.md', 'A note.');
  await run.complete();
  litter('two');
  expect((await run.review('approve')).outcome).toBe('accepted');
  litter('three');
  rmSync(path('runs/r/notes/Thumbs.db'));
  expect(await run.runtime.verify('r')).toEqual([]);
  expect(run.git('ls-tree', '-r', '--name-only', 'runthrough/r', 'runs/r')).toBe(
    'runs/r/execution-log.md\nruns/r/notes/a.md\n',
  );
});

test('a lock that a stored run holds on such a file is not broken', () => {
  const workflow = { phases: [{ id: 'plan', artifacts_out: ['notes/'], artifacts_optional: [] }] };
  const locks = ['notes/.DS_Store', 'notes/a.md'].map((path) => ({ path, hash: 'a' }));
  const state = { phases: new Map([['plan', { approval: { locks } }]]) };
  expect(brokenLocks({ workflow, state, facts: { artifacts: () => [] } }).map(({ path }) => path)).toEqual([
    'notes/a.md',
  ]);
});
