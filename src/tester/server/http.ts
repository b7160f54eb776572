import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestListener } from 'node:http';
import { messageOf } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { sendJson } from '../../base/http/loopback.js';
import { bodyOf } from '../../base/http/request-body.js';
import { field } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { parseData } from '../../input/yaml/data-file.js';
import { isMapping } from '../../input/zod-issues.js';
import type { Log } from '../telemetry/log.js';
import type { ServerConfig } from './config.js';
import { type TesterRoute, VERBS } from './payloads.js';

/** A refusal that is not the contract's 400. */
export class HttpError extends Error {
  constructor(
    readonly status: 401 | 403 | 404 | 413 | 415 | 503,
    message: string,
  ) {
    super(message);
  }
}

/** Checks a payload, throwing if it does not fit, and gives the work that answers it. */
export type Opener = (
  door: TesterRoute,
  payload: unknown,
) => { task: string; answer(log: Log, signal: AbortSignal): Promise<object> };

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}(-|$)/;

export function listenerOf(
  config: ServerConfig,
  root: Log,
  open: Opener,
  stopping: AbortSignal,
): (...args: Parameters<RequestListener>) => Promise<void> {
  return async (request, response) => {
    const path = request.url ?? '';
    const noRoute = `no route ${firstLine(path, 200)}`;
    if (request.method !== 'POST') {
      const isHealth = request.method === 'GET' && path === '/health';
      return sendJson(response, isHealth ? 200 : 404, isHealth ? { status: 'ok' } : { error: noRoute });
    }
    const correlation_id =
      TRACEPARENT.exec(String(request.headers.traceparent))?.[1] ?? randomBytes(16).toString('hex');
    let log = root.with({ correlation_id });
    const door = (Object.keys(VERBS) as TesterRoute[]).find((one) => path === `/${one}`);
    const left = new AbortController();
    response.on('close', () => left.abort(new Error('The caller has left.')));

    let outcome = 'bad-request';
    let [status, body] = [400, {}];
    try {
      // The server has no page, so a request with an Origin comes from another site's.
      if (request.headers.origin !== undefined) throw new HttpError(403, 'A web page may not call this server.');
      if (!isAuthorized(request, config.token)) throw new HttpError(401, 'The bearer token is missing or wrong.');
      if (!door) throw new HttpError(404, noRoute);
      const { task, answer } = open(door, await payloadOf(request, config.limits.MAX_BODY_BYTES));
      log = log.with({ task_id: task });
      outcome = 'error';
      [status, body] = [200, await answer(log, AbortSignal.any([left.signal, stopping]))];
      outcome = field(body, 'accepted') === false ? 'refused' : 'accepted';
    } catch (error) {
      [status, body] = [error instanceof HttpError ? error.status : 400, { error: config.mask(messageOf(error)) }];
      if (status === 404) outcome = 'no-route';
      else log.event(outcome === 'error' ? 'error' : 'warning', 'request-failed', { status, ...body });
    }
    const named = path.slice(1, 100).replace(/[^\w./-]/g, '_') || '-';
    log.write(
      'http',
      outcome === 'error' ? 'error' : 'info',
      `do_POST door=${named} verb=${door ? VERBS[door] : '-'} outcome=${outcome}`,
    );
    const headers = {
      connection: 'close',
      ...(status === 401 && { 'www-authenticate': 'Bearer' }),
      ...(status === 503 && { 'retry-after': '60' }),
    };
    sendJson(response, status, body, headers);
  };
}

function isAuthorized({ headers }: IncomingMessage, token: string | undefined): boolean {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  return (
    token === undefined ||
    timingSafeEqual(digest(/^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1] ?? ''), digest(token))
  );
}

async function payloadOf(request: IncomingMessage, most: number): Promise<unknown> {
  // A form on any site can send the other types.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers['content-type'] ?? 'application/json'))
    throw new HttpError(415, 'The body must be JSON. Send it with "Content-Type: application/json".');
  const text = await bodyOf(request, most);
  if (text === undefined)
    throw new HttpError(413, `The body is over the limit of ${most} bytes. Send less, or raise MAX_BODY_BYTES.`);
  const envelope = parseData('body.json', text || '{}');
  if (!isMapping(envelope)) throw new Error('The body must be an envelope: {"from": "caller", "payload": {…}}.');
  return envelope.payload ?? {};
}
