import { expect, test } from 'vitest';
import { KeyedQueue } from '../../../src/tester/server/queue.ts';

test('the queue limits concurrency, never runs one key twice at once, and drops a job whose caller left', async () => {
  const queue = new KeyedQueue(2, 3);
  const [begun, ends, left] = [[], {}, new AbortController()];
  const job = (name, key, { signal } = new AbortController()) =>
    queue.run(key, signal, () => new Promise((end) => Object.assign(ends, { [name]: end }) && begun.push(name)));
  const jobs = Promise.allSettled([job('a1', 'a'), job('a2', 'a'), job('b', 'b'), job('c', 'c', left), job('d', 'd')]);
  const after = async (act) => new Promise((resolve) => setImmediate(() => resolve([...begun]), act()));
  expect([await after(() => {}), queue.isFull]).toEqual([['a1', 'b'], true]);
  left.abort();
  expect(await after(ends.b)).toEqual(['a1', 'b', 'd']);
  expect(await after(ends.a1)).toEqual(['a1', 'b', 'd', 'a2']);
  await after(() => [ends.d(), ends.a2()]);
  expect((await jobs).map(({ status }) => status[0]).join('')).toBe('fffrf');
});
