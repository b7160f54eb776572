import { createServer } from 'node:net';
import { memoryDriver, publishToBroker, runCase } from 'runthrough/cases';
import { afterEach, expect, test, vi } from 'vitest';
import { acquired, acquiring } from '../../support/cases/events.js';
import { diverges, library, opened, passes } from '../../support/cases/library.js';

const subscribed = (change = {}) =>
  memoryDriver(library, {
    onEvent: ({ body }, save) => void setTimeout(() => save('Book', { ...body, ...change }), 30),
  });

afterEach(() => vi.unstubAllEnvs());

test('eventually waits for what an event causes, which is not counted', async () => {
  await passes(acquiring(acquired), subscribed());
  const holdingIt = subscribed();
  await holdingIt.save('Book', { title: 'Solaris', year: 1 });
  await passes(acquiring(acquired), holdingIt);
});

test('a case does not pass on what an earlier run left', async () => {
  const deaf = memoryDriver(library, { onEvent() {} });
  await deaf.save('Book', acquired.body);
  expect(await diverges(acquiring(acquired), deaf)).toMatchObject({
    setUp: true,
    message: expect.stringMatching(/already has the Book .Solaris. that step 2/),
  });
});

test('at its deadline, eventually says what it last saw', async () => {
  expect(await diverges(acquiring(acquired, 300), subscribed({ year: 1 }))).toMatchObject({
    expected: 'year: 1961',
    actual: 'year: 1',
  });
  const missing = await diverges(acquiring(acquired, 100), subscribed({ title: 'Eden' }));
  expect(missing).toMatchObject({
    kind: 'eventually',
    cause: 'difference',
    message: expect.stringContaining('100 ms'),
  });
  expect(missing.actual).toBeUndefined();
});

test("the pauses of eventually do not count towards the driver's timeout", async () => {
  const { cause } = await diverges(acquiring(acquired, 700), subscribed({ title: 'Eden' }), { timeoutMs: 150 });
  expect(cause).toBe('difference');
});

test("an event may change one of the case's own entities", async () => {
  const { c, book } = opened();
  const solaris = book('Solaris');
  c.commit();
  c.publish(acquired);
  c.eventually('Book', 'Solaris', { year: 1961 });
  expect(c.head(solaris)).toMatchObject({ state: 'saved', properties: { year: 1961 } });
  c.matchSavedContent();
  await passes(c, subscribed());
});

test('with no AMQP_URL, a case that publishes is refused', async () => {
  vi.stubEnv('AMQP_URL', '');
  await expect(runCase(acquiring(acquired).finalize(), memoryDriver(library))).rejects.toThrow(
    /step 1, publish.*AMQP_URL/,
  );
});

test('a broker that is silent or down is an error, without the password', async () => {
  const server = createServer((socket) => socket.resume());
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `amqp://me:secret@127.0.0.1:${server.address().port}`;
  await expect(publishToBroker(acquired, { url, timeoutMs: 300 })).rejects.toThrow(
    /^The broker at 127.0.0.1:\d+ did not confirm/,
  );
  await new Promise((resolve) => server.close(resolve));
  await expect(publishToBroker(acquired, { url })).rejects.toThrow(/^The broker at 127.0.0.1:\d+ cannot be reached/);
  await expect(publishToBroker(acquired, { url: 'localhost' })).rejects.toThrow(/AMQP_URL .*amqp:/);
});

test.each([
  [{ routingKey: 'acquired' }, {}, /no body/],
  [{ body: 1 }, {}, /routingKey .*undefined/],
  [acquired, { timeout: 5 }, /"timeout".*"timeoutMs"/],
])('publishToBroker checks its arguments as a step does: %j, %j', async (event, options, message) => {
  await expect(publishToBroker(event, options)).rejects.toThrow(message);
});
