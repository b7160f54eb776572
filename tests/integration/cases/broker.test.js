import { createConnection, createServer } from 'node:net';
import { connect } from 'amqplib';
import { memoryDriver, publishToBroker, unique } from 'runthrough/cases';
import { describe, expect, onTestFinished, test } from 'vitest';
import { acquired, acquiring } from '../../support/cases/events.js';
import { diverges, library, passes } from '../../support/cases/library.js';

const { AMQP_URL } = process.env;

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

  test('a wrong password is reported as such', async () => {
    const url = Object.assign(new URL(AMQP_URL), { username: unique('nobody'), password: 'wrong' }).href;
    await expect(publishToBroker(acquired, { url })).rejects.toThrow('refused the login');
  });

  test('a virtual host that does not exist is reported as such', async () => {
    const url = Object.assign(new URL(AMQP_URL), { pathname: '/none' }).href;
    await expect(publishToBroker(acquired, { url })).rejects.toThrow('refused the virtual host "none"');
  });

  test('a connection that is lost before the confirm is not reported as a refusal', async () => {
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
