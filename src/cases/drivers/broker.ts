import type { ChannelModel } from 'amqplib';
import { messageOf } from '../../base/errors.js';
import { field } from '../../base/json.js';
import { callerSite } from '../call-site.js';
import { AuthoringError, atCallSite, UnavailableError } from '../errors.js';
import { checkKeys, frozenJson, isRecord, positiveInt, repr } from '../values.js';
import type { BrokerEvent } from './driver.js';

/** The options of `publishToBroker`. */
export interface BrokerOptions {
  /** The default is `AMQP_URL`. */
  url?: string | undefined;
  /** The default is 10,000. */
  timeoutMs?: number;
}

/** Validates an event, and returns a frozen copy with the defaults filled in. */
export function checkEvent(event: BrokerEvent): Required<BrokerEvent> {
  checkKeys(event, ['exchange', 'routingKey', 'body', 'headers'], 'The event');
  const { exchange = '', routingKey, body, headers = {} } = event;
  for (const [name, text] of Object.entries({ exchange, routingKey })) {
    if (typeof text === 'string' && Buffer.byteLength(text) <= 255) continue;
    throw new AuthoringError(`The event's ${name} must be text of at most 255 bytes, not ${repr(text)}.`);
  }
  if (body === undefined) throw new AuthoringError('The event has no body. Give one, which is sent as JSON.');
  if (!isRecord(headers)) throw new AuthoringError(`The event's headers must be an object, not ${repr(headers)}.`);
  return frozenJson({ exchange, routingKey, body, headers }, 'The event') as unknown as Required<BrokerEvent>;
}

/** Resolves once the broker has confirmed that a queue took the event. It is sent at most once. */
export async function publishToBroker(given: BrokerEvent, options: BrokerOptions = {}): Promise<void> {
  const { event, timeoutMs } = atCallSite(callerSite(), () => {
    checkKeys(options, ['url', 'timeoutMs'], 'The options');
    return { event: checkEvent(given), timeoutMs: positiveInt(options.timeoutMs, 10_000, 'timeoutMs') };
  });
  const { url = process.env.AMQP_URL ?? '' } = options;
  const address = URL.parse(url);
  if (!address || !/^amqps?:$/.test(address.protocol)) {
    throw new Error('AMQP_URL must be a URL such as amqp://user:password@localhost:5672.');
  }
  const broker = `The broker at ${address.host}`;
  const { connect } = await import('amqplib');
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), timeoutMs);
  let connection: ChannelModel | undefined;
  let isClosed = false;
  let isRouted: boolean;
  try {
    // Aborting destroys the socket, which rejects whatever is waiting on it.
    const socket = { signal: deadline.signal, noDelay: true };
    connection = await connect(url, socket);
    connection.on('close', () => {
      isClosed = true;
    });
    isRouted = await send(connection, event);
  } catch (error) {
    if (deadline.signal.aborted)
      throw new UnavailableError(`${broker} did not confirm the event within ${timeoutMs} ms.`);
    if (!connection) throw connectionError(broker, address, error);
    // A refusal comes with one of AMQP's reply codes.
    throw isClosed && typeof field(error, 'code') !== 'number'
      ? new UnavailableError(`${broker} closed the connection, and may have taken the event: ${messageOf(error)}`)
      : new Error(`${broker} refused the event: ${messageOf(error)}`);
  } finally {
    await connection?.close().catch(() => {});
    clearTimeout(timer);
  }
  if (isRouted) return;
  const route = `${repr(event.routingKey)} on the exchange ${repr(event.exchange)}`;
  const remedy = 'Check both names, and that the service has subscribed.';
  throw new Error(`The event is unroutable: no queue is bound to ${route}. ${remedy}`);
}

/** amqplib distinguishes handshake failures only by their messages. */
function connectionError(broker: string, { pathname }: URL, error: unknown): Error {
  const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
  if (/ACCESS.REFUSED/.test(cause)) return new Error(`${broker} refused the login. Check AMQP_URL.`);
  if (!cause.includes('Expected ConnectionOpenOk'))
    return new UnavailableError(`${broker} cannot be reached: ${cause}`);
  const host = repr(pathname.slice(1) || '/');
  return new Error(`${broker} refused the virtual host ${host}. Check the path of AMQP_URL, and the user's rights.`);
}

async function send(connection: ChannelModel, event: Required<BrokerEvent>): Promise<boolean> {
  const { exchange, routingKey, body, headers } = event;
  let cause: unknown;
  const recordError = (error: unknown): void => {
    cause ??= error;
  };
  connection.on('error', recordError);
  const channel = await connection.createConfirmChannel();
  let isRouted = true;
  // The broker returns an unroutable message before it confirms it.
  channel.on('error', recordError).on('return', () => {
    isRouted = false;
  });
  const properties = { mandatory: true, persistent: true, contentType: 'application/json', headers };
  channel.publish(exchange, routingKey, Buffer.from(JSON.stringify(body)), properties);
  await channel.waitForConfirms().catch((error) => Promise.reject(cause ?? error));
  return isRouted;
}
