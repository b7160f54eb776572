import { createConnection, createServer } from 'node:net';
import { connect } from 'amqplib';
import { memoryDriver, publishToBroker, runCase, unique } from 'runthrough/cases';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { diverges, library, opened, passes } from '../../support/cases/library.js';

const { AMQP_URL } = process.env;
const acquired = { routingKey: 'acquired', body: { title: 'Solaris', year: 1961 } };
const subscribed = (change = {}) =>
  memoryDriver(library, {
    onEvent: ({ body }, save) => void setTimeout(() => save('Book', { ...body, ...change }), 30),
  });

function acquiring(event, withinMs) {
  const { c } = opened();
  c.publish(event);
  expect(c.eventually('Book', 'Solaris', { year: 1961 }, { withinMs }).expected.state).toBe('saved_lookup');
  c.expectCount(0);
  return c;
}

afterEach(() => vi.unstubAllEnvs());

test('eventually waits for what an event causes, which is not counted', async () => {
  await passes(acquiring(acquired), subscribed());
  const holdingIt = subscribed();
  await holdingIt.save('Book', { title: 'Solaris', year: 1 });
  await passes(acquiring(acquired), holdingIt);
});

test('at its deadline, eventually says what it last saw', async () => {
  expect(await diverges(acquiring(acquired, 300), subscribed({ year: 1 }))).toMatchObject({
    expected: 'year: 1961',
    actual: 'year: 1',
  });
  expect((await diverges(acquiring(acquired, 100), subscribed({ title: 'Eden' }))).message).toBe(
    'It did not appear within 100 ms.',
  );
});

test('the pauses of eventually are not held against the driver', async () => {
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
    'needs a broker. Set AMQP_URL',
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
  await expect(publishToBroker(acquired, { url: 'localhost' })).rejects.toThrow('AMQP_URL must be a URL');
});

test.each([
  [{ routingKey: 'acquired' }, {}, 'The event has no body'],
  [{ body: 1 }, {}, "The event's routingKey must be text"],
  [acquired, { timeout: 5 }, 'Did you mean "timeoutMs"?'],
])('publishToBroker checks its arguments as a step does: %j, %j', async (event, options, message) => {
  await expect(publishToBroker(event, options)).rejects.toThrow(message);
});

describe.skipIf(!AMQP_URL)('on the broker at AMQP_URL', () => {
  async function queue(options) {
    const connection = await connect(AMQP_URL);
    onTestFinished(() => connection.close());
    const channel = await connection.createChannel();
    return { channel, name: (await channel.assertQueue('', { exclusive: true, ...options })).queue };
  }

  test('an event arrives once, as JSON, with its headers', async () => {
    const { channel, name } = await queue();
    const driver = memoryDriver(library);
    const messages = [];
    await channel.consume(
      name,
      (message) => messages.push(message) && driver.save('Book', JSON.parse(message.content)),
    );
    await passes(acquiring({ ...acquired, routingKey: name, headers: { source: 'test' } }), driver);
    expect(messages).toMatchObject([{ properties: { contentType: 'application/json', headers: { source: 'test' } } }]);
  });

  test('a wrong password is said to be that', async () => {
    const url = Object.assign(new URL(AMQP_URL), { username: unique('nobody'), password: 'wrong' }).href;
    await expect(publishToBroker(acquired, { url })).rejects.toThrow('refused the login');
  });

  test('a virtual host that does not exist is said to be that', async () => {
    const url = Object.assign(new URL(AMQP_URL), { pathname: '/none' }).href;
    await expect(publishToBroker(acquired, { url })).rejects.toThrow('refused the virtual host "none"');
  });

  test('a connection that is lost before the confirm is no refusal', async () => {
    const { hostname, port } = new URL(AMQP_URL);
    const relay = createServer((client) => {
      const broker = createConnection(port || 5672, hostname);
      client.on('data', (bytes) =>
        bytes.includes('acquired') ? broker.end() && client.destroy() : broker.write(bytes),
      );
      broker.on('error', () => client.destroy()).pipe(client.on('error', () => broker.destroy()));
    });
    onTestFinished(() => void relay.close());
    await new Promise((resolve) => relay.listen(0, '127.0.0.1', resolve));
    const url = Object.assign(new URL(AMQP_URL), { host: `127.0.0.1:${relay.address().port}` }).href;
    await expect(publishToBroker(acquired, { url })).rejects.toThrow(
      'closed the connection, and may have taken the event',
    );
  });

  test('an event that no queue takes is an error', async () => {
    const outcome = async (event) =>
      (await diverges(acquiring({ ...acquired, ...event }), memoryDriver(library))).message;
    expect(await outcome({ exchange: 'amq.topic', routingKey: unique('nobody') })).toContain('is unroutable');
    expect(await outcome({ exchange: unique('missing') })).toContain('no exchange');
    const full = await queue({ maxLength: 0, arguments: { 'x-overflow': 'reject-publish' } });
    expect(await outcome({ routingKey: full.name })).toContain('refused the event');
  });
});
