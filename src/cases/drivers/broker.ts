import type { ChannelModel } from 'amqplib';
import { messageOf } from '../../base/errors.js';
import { NoAnswer } from '../errors.js';
import { shown } from '../values.js';
import type { BrokerEvent } from './driver.js';

export interface BrokerOptions {
  /** The default is `AMQP_URL`. */
  url?: string | undefined;
  timeoutMs?: number;
}

/** Resolves once the broker has confirmed that a queue took the event. It is sent at most once. */
export async function publishToBroker(event: BrokerEvent, options: BrokerOptions = {}): Promise<void> {
  const { url = process.env.AMQP_URL, timeoutMs = 10_000 } = options;
  if (!url || !URL.canParse(url) || !/^amqps?:$/.test(new URL(url).protocol)) {
    throw new Error('AMQP_URL must be a URL such as amqp://user:password@localhost:5672.');
  }
  const broker = `The broker at ${new URL(url).host}`;
  const { connect } = await import('amqplib');
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeoutMs);
  let connection: ChannelModel | undefined;
  let isRouted: boolean;
  try {
    // The signal goes to the socket, whose end fails whatever is waiting.
    const socket = { signal: deadline.signal, noDelay: true };
    connection = await connect(url, socket);
    isRouted = await send(connection, event);
  } catch (error) {
    if (deadline.signal.aborted) throw new NoAnswer(`${broker} did not confirm the event within ${timeoutMs} ms.`);
    if (/ACCESS.REFUSED/.test(messageOf(error)) && !connection)
      throw new Error(`${broker} refused the login. Check AMQP_URL.`);
    const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
    throw connection
      ? new Error(`${broker} refused the event: ${cause}`)
      : new NoAnswer(`${broker} cannot be reached: ${cause}`);
  } finally {
    await connection?.close().catch(() => {});
    clearTimeout(timer);
  }
  if (isRouted) return;
  const route = `${shown(event.routingKey)} on the exchange ${shown(event.exchange ?? '')}`;
  throw new Error(
    `The event is unroutable: no queue is bound to ${route}. Check both names, and that the service has subscribed.`,
  );
}

async function send(
  connection: ChannelModel,
  { exchange = '', routingKey, body, headers }: BrokerEvent,
): Promise<boolean> {
  let cause: unknown;
  const keep = (error: unknown): void => {
    cause ??= error;
  };
  connection.on('error', keep);
  const channel = await connection.createConfirmChannel();
  let isRouted = true;
  // The broker returns an unroutable message before it confirms it.
  channel.on('error', keep).on('return', () => {
    isRouted = false;
  });
  const properties = { mandatory: true, persistent: true, contentType: 'application/json', headers };
  channel.publish(exchange, routingKey, Buffer.from(JSON.stringify(body)), properties);
  await channel.waitForConfirms().catch((error) => Promise.reject(cause ?? error));
  return isRouted;
}
