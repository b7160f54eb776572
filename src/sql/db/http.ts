import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { BATCH_BYTES, tooLargeError } from './database.js';

/** An HTTP service's address and credentials. */
export interface HttpEndpoint {
  url: string;
  /** Sent as `X-API-Key`. */
  key?: string;
  /** The certificate authority to trust instead of the default ones, as PEM. */
  ca?: string;
}

/** A POST with a JSON body. */
export interface HttpPostRequest {
  /** The service's name, for messages. */
  service: string;
  path: string;
  body: unknown;
  headers?: Record<string, string>;
  /** How long the connection may stay idle. */
  timeoutMs: number;
  /** May supply a more helpful error for a status other than 2xx. */
  toError?(status: number, body: unknown): Error | undefined;
}

const CHECK_ADDRESS = 'Check it, and its address in the workspace.';

/** Streams the response's text. Redirects are not followed, because the key would be sent along. */
export async function* post({ url, key, ca }: HttpEndpoint, call: HttpPostRequest): AsyncGenerator<string> {
  const { service, path, body, headers, timeoutMs, toError } = call;
  const address = new URL(url);
  address.pathname = `${address.pathname.replace(/\/+$/, '')}/${path}`;
  const json = { 'content-type': 'application/json', accept: 'application/json' };
  const request = (address.protocol === 'https:' ? httpsRequest : httpRequest)(address, {
    method: 'POST',
    headers: { ...json, ...headers, ...(key && { 'x-api-key': key }) },
    timeout: timeoutMs,
    agent: false,
    ca,
  });
  request.on('timeout', () => request.destroy(new Error(`it sent nothing for ${timeoutMs} ms`))).on('error', () => {});
  try {
    const [response] = await once(request.end(JSON.stringify(body)), 'response');
    const { statusCode: status } = response.setEncoding('utf8');
    if (status < 300) return yield* response;
    const text = await readAll(response);
    const detail = textAt(tryParseJson(text), 'message') || textAt(tryParseJson(text), 'error') || firstLine(text, 200);
    const message = `${service} answered ${status}${detail && `: ${detail}`}. ${CHECK_ADDRESS}`;
    throw toError?.(status, tryParseJson(text)) ?? new RunthroughError('service', message);
  } catch (error) {
    if (error instanceof RunthroughError) throw error;
    const reason = messageOf(error) || textAt(error, 'code');
    const remedy = /certificate/.test(reason) ? 'Name its authority with ssl_ca.' : CHECK_ADDRESS;
    throw new RunthroughError('service', `${service} cannot be reached: ${reason}. ${remedy}`);
  } finally {
    request.destroy();
  }
}

/** Posts, and parses the whole response as JSON. */
export async function postJson(endpoint: HttpEndpoint, call: HttpPostRequest): Promise<unknown> {
  const value = tryParseJson(await readAll(post(endpoint, call)));
  if (value !== undefined) return value;
  throw notJsonError(call.service);
}

/** The error for a response that is not JSON, or is truncated. */
export function notJsonError(service: string): RunthroughError {
  return new RunthroughError('service', `${service} did not answer with valid JSON. ${CHECK_ADDRESS}`);
}

async function readAll(chunks: AsyncIterable<string>): Promise<string> {
  let text = '';
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length > BATCH_BYTES) throw tooLargeError();
  }
  return text;
}
