import { randomBytes, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { sha256 } from '../../base/hash.js';
import { bodyOf } from '../../base/http/request-body.js';
import { field } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { parseData } from '../../input/yaml/data-file.js';
import { isMapping } from '../../input/zod-issues.js';
import type { Logger } from '../telemetry/log.js';
import type { TesterServerContext } from './job.js';
import { ROUTES, readPayload, type TesterPayload, type TesterRoute } from './payloads.js';

type Env = { Bindings: HttpBindings; Variables: { log: Logger; outcome: string } };
type RunJob = (route: TesterRoute, payload: TesterPayload, log: Logger, signal: AbortSignal) => Promise<object>;

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}(-|$)/;

/** The HTTP API. `runJob` answers a valid request. Any error but an `HTTPException` is a 400, as callers expect. */
export function createApp({ config, sidecar }: TesterServerContext, log: Logger, runJob: RunJob): Hono<Env> {
  // Paths must match exactly, so Hono must not decode them or drop the query.
  const app = new Hono<Env>({ getPath: (_, options) => options?.env?.incoming.url ?? '' });
  app.get('/health', (context) => (context.req.method === 'GET' ? context.json({ status: 'ok' }) : context.notFound()));

  app.post('*', async (context, next) => {
    const traceId = TRACEPARENT.exec(context.req.header('traceparent') ?? '')?.[1];
    context.set('log', log.with({ correlation_id: traceId ?? randomBytes(16).toString('hex') }));
    context.set('outcome', 'bad-request');
    context.header('connection', 'close');
    await next();
    const name = context.req.path.slice(1, 100).replace(/[^\w./-]/g, '_') || '-';
    const verb = field(ROUTES, name, 'verb') ?? '-';
    const outcome = context.res.status === 404 ? 'no-route' : context.var.outcome;
    const line = `do_POST door=${name} verb=${verb} outcome=${outcome}`;
    context.var.log.write('http', outcome === 'error' ? 'error' : 'info', line);
  });
  app.post('*', ({ env: { incoming } }, next) => {
    authenticate(incoming, config.token);
    return next();
  });
  for (const route of Object.keys(ROUTES) as TesterRoute[]) {
    app.post(`/${route}`, async (context) => {
      const caller = new AbortController();
      context.env.outgoing.on('close', () => caller.abort(new Error('The caller has left.')));
      const given = await readEnvelope(context.env.incoming, config.limits.MAX_BODY_BYTES);
      const payload = readPayload(route, given, sidecar);
      context.set('log', context.var.log.with({ task_id: payload.task_id }));
      context.set('outcome', 'error');
      const reply = await runJob(route, payload, context.var.log, caller.signal);
      context.set('outcome', field(reply, 'accepted') === false ? 'refused' : 'accepted');
      return context.json(reply);
    });
  }

  app.notFound((context) => context.json({ error: config.mask(`no route ${firstLine(context.req.path, 200)}`) }, 404));
  app.onError((thrown, context) => {
    const status = thrown instanceof HTTPException ? thrown.status : 400;
    const error = config.mask(thrown.message);
    context.var.log.event(context.var.outcome === 'error' ? 'error' : 'warning', 'request-failed', { status, error });
    if (status === 401) context.header('www-authenticate', 'Bearer');
    if (status === 503) context.header('retry-after', '60');
    return context.json({ error }, status);
  });
  return app;
}

function authenticate({ headers }: IncomingMessage, token: string | undefined): void {
  // The server has no page of its own, so a request with an Origin comes from another site.
  if (headers.origin !== undefined) throw new HTTPException(403, { message: 'A web page may not call this server.' });
  const given = /^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
  if (token !== undefined && !timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(token))))
    throw new HTTPException(401, { message: 'The bearer token is missing or wrong.' });
}

async function readEnvelope(request: IncomingMessage, limit: number): Promise<unknown> {
  // A form on any site can send the other content types.
  if (!/^application\/([\w.-]+\+)?json\s*(;|$)/i.test(request.headers['content-type'] ?? 'application/json'))
    throw new HTTPException(415, { message: 'The body must be JSON. Send it with "Content-Type: application/json".' });
  // Hono's own limit fails on a body of no stated length, unless its Request replaces the global one.
  const text = await bodyOf(request, limit);
  const message = `The body is over the limit of ${limit} bytes. Send less, or raise MAX_BODY_BYTES.`;
  if (text === undefined) throw new HTTPException(413, { message });
  const envelope = parseData('body.json', text || '{}');
  if (!isMapping(envelope)) throw new Error('The body must be an envelope: {"from": "caller", "payload": {…}}.');
  return envelope.payload ?? {};
}
