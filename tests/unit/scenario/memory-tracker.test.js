import { expect, test } from 'vitest';
import { MemoryTracker } from '../../../src/scenario/run/memory-tracker.ts';

test.each([
  ['"other"', (tracker) => tracker.labels('other')],
  ['"loop:b"', (tracker) => tracker.addLabel('r', 'loop:b')],
  ['"loop:a"', (tracker) => tracker.removeLabel('r', 'loop:a')],
  ['"needs triage"', (tracker) => tracker.removeLabel('r', 'needs triage')],
  ['marker', (tracker) => tracker.post('r', { key: '1', body: 'Unmarked' })],
])('an unexpected call throws and is recorded, naming %s', async (offender, call) => {
  const tracker = new MemoryTracker('r', ['loop:a'], () => new Date(0));
  await expect(call(tracker)).rejects.toThrow(offender);
  expect(tracker.unexpectedCalls).toEqual([expect.stringContaining(offender)]);
});
