import { expect, test } from 'vitest';
import { MemoryTracker } from '../../../src/scenario/run/memory-tracker.ts';
import { started } from '../../support/project.js';

async function tracked() {
  let now = 0;
  const clock = () => new Date(++now * 1000);
  const tracker = new MemoryTracker('r', ['loop:one', 'loop:two', 'loop:complete'], clock);
  return { ...(await started({ phases: [{ id: 'one' }, { id: 'two' }] }, { tracker, clock })), tracker };
}

test('advance takes in new comments, each once and only for a review that was open before it', async () => {
  const run = await tracked();
  run.tracker.write('owner', 'LGTM');
  await run.complete();
  await run.runtime.advance('r');
  expect((await run.status()).status).toBe('awaiting_review');
  run.tracker.write('owner', 'LGTM');
  await run.runtime.advance('r');
  await run.complete();
  expect((await run.runtime.advance('r')).entries).toEqual([]);
  expect(await run.status()).toMatchObject({ status: 'awaiting_review', phase: 'two' });
  expect(await run.tracker.labels('r')).toEqual(['needs triage', 'loop:two']);
});

test('a question is posted as text, with the marker, so that it is not its own reply', async () => {
  const run = await tracked();
  await run.runtime.execute('r', { kind: 'ask', question: '```\n@everyone <img>' });
  const [{ body }] = await run.tracker.comments('r');
  expect(body).toMatch(/````\n```\n@everyone <img>\n````\n\n<!-- runthrough:agent-comment -->$/);
  await run.runtime.advance('r');
  expect((await run.status()).status).toBe('awaiting_input');
});

test('an outage in the middle of a change of label leaves no old label behind', async () => {
  const run = await tracked();
  await run.complete();
  const { removeLabel } = run.tracker;
  run.tracker.removeLabel = () => Promise.reject(new Error('Timed out'));
  expect((await run.review('approve')).outcome).toBe('accepted');
  expect((await run.status()).degraded).toEqual(['label']);
  run.tracker.removeLabel = removeLabel;
  await run.complete();
  expect([run.tracker.currentLabels, (await run.status()).degraded]).toEqual([['loop:two'], []]);
});
