// A project's own folders that happen to fit the pattern of artifacts_dir.
import { expect, test } from 'vitest';
import { loadWorkflow } from '../../../src/index.ts';
import { OWNER, started, worktreeOf } from '../../support/project.js';

const files = {
  'docs/guide/intro.md': 'Ours\n',
  'docs/earlier/execution-log.md': 'Of a run in another clone\n',
  'docs/earlier/plan.md': 'Approved\n',
};
const begun = (more) =>
  started(
    { artifacts_dir: 'docs/{run}', phases: [{ id: 'work', writes: ['docs/**'] }] },
    { git: true, files, ...more },
  );

test("the agent may write in them, but not among a run's artifacts, nor where a later run's would be", async () => {
  const { runtime } = await begun();
  const outcomes = [];
  for (const path of ['guide/intro.md', 'guide/new.md', 'earlier/plan.md', 'later/plan.md', 'r/stray.md'])
    outcomes.push((await runtime.write('r', `docs/${path}`, 'Changed\n')).outcome);
  expect(outcomes).toEqual(['accepted', 'accepted', 'refused', 'refused', 'refused']);
});

test.each([false, true])('a review covers them, and so does verify (worktree: %s)', async (worktree) => {
  const run = await begun({ start: { worktree } });
  const write = (path, text) => run.write(`${worktree ? worktreeOf(run, 'r').root : '.'}/docs/${path}`, text);
  write('guide/intro.md', 'Changed\n');
  write('earlier/plan.md', 'No part of this run\n');
  await run.complete();
  const { diff } = await run.runtime.evidence('r');
  expect(diff.match(/^\+\+\+ .*/gm)).toEqual(['+++ b/docs/guide/intro.md']);

  // A log of its own does not make the folder a run's.
  write('guide/execution-log.md', 'A disguise\n');
  write('guide/intro.md', 'Changed unseen\n');
  expect(await run.review('approve')).toMatchObject({
    outcome: 'blocked',
    reasons: [expect.stringContaining('execution-log.md'), expect.stringContaining('intro.md')],
  });
  await run.review('approve');
  write('guide/intro.md', 'Changed afterwards\n');
  expect(await run.runtime.verify('r', { complete: true })).toMatchObject([
    { kind: 'changed', path: 'docs/guide/intro.md' },
  ]);
});

test('an id that is made from the task passes over them, and one that is given makes the folder its own', async () => {
  const { runtime, root } = await begun();
  const { workflow } = await loadWorkflow(root, { root });
  expect(await runtime.start(workflow, { task: 'Guide', by: OWNER })).toMatchObject({ id: 'guide-2' });
  await runtime.start(workflow, { task: 'Guide', id: 'guide', by: OWNER });
  expect(await runtime.write('guide', 'docs/guide/intro.md', 'Changed')).toMatchObject({ outcome: 'refused' });
});
