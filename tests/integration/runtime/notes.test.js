// What a reviewer says in passing: the note on an approval, a skip or an acceptance.
import { expect, test } from 'vitest';
import { started } from '../../support/project.js';

const phases = [{ id: 'one' }, { id: 'two', skippable: true }, { id: 'three' }];

test('the agent is told, until the run goes back to before that phase', async () => {
  const run = await started({ phases }, { git: true });
  await run.complete();
  await run.runtime.comment('r', {
    id: '1',
    author: 'owner',
    body: '/approve but keep the old API',
    at: '2100-01-01T00:00:00Z',
  });
  expect((await run.review('skip', { note: 'No design is needed' })).entries[0]).toMatchObject({
    event: 'phase.skipped',
    reason: 'A reviewer skipped it.',
    note: 'No design is needed',
  });
  await run.runtime
    .handle('r')
    .perform(
      { kind: 'audit', phase: 'three', found: [{ path: 'workflow.yaml', change: 'added', was: null }] },
      await run.runtime.handle('r').open(),
    );
  await run.review('accept', { note: 'That file is mine' });
  expect(await run.runtime.taskDocument('r')).toMatch(
    /owner accepted changes in three.*That file is mine.*owner skipped two.*No design is needed.*owner approved one.*but keep the old API/s,
  );
  expect(run.cli('log').stdout).toContain('No design is needed');

  await run.review('reopen', { phase: 'one' });
  const document = await run.runtime.taskDocument('r');
  expect(document).toMatch(/owner approved one, which has been reopened since, and said.*but keep the old API/s);
  expect(document).not.toMatch(/No design is needed|That file is mine/);
});

test("one on a private phase reaches only that phase's role", async () => {
  const run = await started({
    phases: [
      { id: 'propose', role: 'tester', artifacts_optional: ['data.json'], private: ['data.json'] },
      { id: 'build' },
      { id: 'test', role: 'tester' },
    ],
  });
  await run.complete();
  await run.review('approve', { note: 'The order 4711 is a good case' });
  expect(await run.runtime.taskDocument('r')).not.toContain('4711');
  expect(run.read('runs/r/execution-log.md')).toMatch(/owner approved propose \|/);
  run.write('runs/r/execution-log.md', 'To be written again');
  await run.complete();
  await run.review('approve', { note: 'Well built' });
  expect(await run.runtime.taskDocument('r')).toContain('4711');
  expect(run.read('runs/r/execution-log.md')).toMatch(/owner approved propose \|.*owner approved build. Well built/s);
});
