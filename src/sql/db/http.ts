import { once } from 'node:events';
import { request as plain } from 'node:http';
import { request as secure } from 'node:https';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { BATCH_BYTES, tooLargeError } from './database.js';

export interface Endpoint {
  url: string;
  /** Sent as `X-API-Key`. */
  key?: string;
  /** PEM text of the authority to trust, in place of the usual ones. */
  ca?: string;
}

export interface PostRequest {
  /** The service, as a message names it. */
  service: string;
  path: string;
  body: unknown;
  headers?: Record<string, string>;
  /** The longest silence. */
  timeoutMs: number;
  /** The error for an answer that is not 2xx, if there is a better one than its status. */
  toError?(status: number, body: unknown): Error | undefined;
}

/** The answer's text, as it comes. No redirect is followed, since the key would go with it. */
export async function* post({ url, key, ca }: Endpoint, call: PostRequest): AsyncGenerator<string> {
  const { service: who, path, body, headers, timeoutMs, toError: explain } = call;
  const address = new URL(url);
  address.pathname = `${address.pathname.replace(/\/+$/, '')}/${path}`;
  const request = (address.protocol === 'https:' ? secure : plain)(address, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json',
      ...headers,
      ...(key && { 'x-api-key': key }),
    },
    timeout: timeoutMs,
    agent: false,
    ca,
  });
  request.on('timeout', () => request.destroy(new Error(`it was silent for ${timeoutMs} ms`))).on('error', () => {});
  try {
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    const { statusCode: status } = response.setEncoding('utf8');
    if (status < 300) return yield* response;
    const text = await readAll(response);
    const said = textAt(tryParseJson(text), 'message') || textAt(tryParseJson(text), 'error') || firstLine(text, 200);
    const message = `${who} answered ${status}${said && `: ${said}`}. Check it, and its address in the workspace.`;
    throw explain?.(status, tryParseJson(text)) ?? new RunthroughError('service', message);
  } catch (error) {
    if (error instanceof RunthroughError) throw error;
    const why = messageOf(error) || textAt(error, 'code');
    const remedy = /certificate/.test(why)
      ? 'Name its authority with ssl_ca.'
      : 'Check it, and its address in the workspace.';
    throw new RunthroughError('service', `${who} cannot be reached: ${why}. ${remedy}`);
  } finally {
    request.destroy();
  }
}

export async function postJson(endpoint: Endpoint, call: PostRequest): Promise<unknown> {
  const value = tryParseJson(await readAll(post(endpoint, call)));
  if (value !== undefined) return value;
  throw notJsonError(call.service);
}

export function notJsonError(who: string): RunthroughError {
  return new RunthroughError('service', `${who} did not answer with whole JSON. Check its address in the workspace.`);
}

async function readAll(pieces: AsyncIterable<string>): Promise<string> {
  let text = '';
  for await (const piece of pieces) {
    text += piece;
    if (text.length > BATCH_BYTES) throw tooLargeError();
  }
  return text;
}
