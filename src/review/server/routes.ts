import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { RunthroughError } from '../../base/errors.js';
import { bodyOf } from '../../base/http/request-body.js';
import { field, tryParseJson } from '../../base/json.js';
import type { Person, ReviewerCommand } from '../../engine/commands.js';
import { isFromPerson } from '../../engine/decide.js';
import { isMapping } from '../../input/zod-issues.js';
import { errorOf, type Result } from '../../runtime/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import { activityOf } from './activity.js';
import { inbox } from './inbox.js';
import { runView } from './run-view.js';
import { inboxStream, runStream } from './streams.js';

const BODY_BYTES = 2 ** 20;
const TOO_LARGE = { error: { code: 'usage', message: 'The body is over the limit of 1 MB.' } };

/** For each kind of command, the field that must identify what the person saw. */
const TARGET_FIELDS: Record<string, string> = { approve: 'review', request_changes: 'review', answer: 'widget' };

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** The API. Each route makes one call to the Runtime, on behalf of `by`. */
export function routes(runtime: Runtime, by: Person): Hono<{ Bindings: HttpBindings }> {
  const api = new Hono<{ Bindings: HttpBindings }>();
  api.get('/runs', async (context) => context.json(await inbox(runtime)));
  api.get('/events', (context) => inboxStream(context, runtime));

  api.use('/runs/:id/*', async (context, next) => {
    const id = context.req.param('id');
    if (!(await runtime.has(id))) return notFound(context, `There is no run "${id}" in this project.`);
    await runtime.handle(id).view();
    return next();
  });
  api.get('/runs/:id', async (context) =>
    context.json(await runView(runtime, context.req.param('id'), numberIn('since', context.req.query('since')))),
  );
  api.get('/runs/:id/log', async (context) =>
    context.json(await runtime.log(context.req.param('id'), numberIn('since', context.req.query('since')))),
  );
  api.get('/runs/:id/events', (context) => {
    const since = numberIn('since', context.req.header('last-event-id') ?? context.req.query('since'));
    return runStream(context, runtime.handle(context.req.param('id')), since ?? 0);
  });
  api.get('/runs/:id/activity', async (context) =>
    context.json(await activityOf(runtime.handle(context.req.param('id')))),
  );
  api.get('/runs/:id/artifact', async (context) => {
    const path = context.req.query('path') ?? '';
    const text = await runtime.artifact(context.req.param('id'), path);
    return text === undefined
      ? notFound(context, `${path} is not an artifact of this run, is not text, or is too large.`)
      : context.json({ path, text });
  });
  api.get('/runs/:id/reopen', async (context) =>
    answer(context, await runtime.previewReopen(context.req.param('id'), context.req.query('phase') ?? '', by)),
  );
  api.post('/runs/:id/commands', async (context) => {
    // Hono's own limit fails on a body of no stated length, unless its Request replaces the global one.
    const text = await bodyOf(context.env.incoming, BODY_BYTES);
    if (text === undefined) return context.json(TOO_LARGE, 413, { connection: 'close' });
    const body = tryParseJson(text);
    if (!isMapping(body) || body.kind === undefined) throw usage('The body must be a JSON object with "kind".');
    const { seen, ...given } = body;
    const command = { ...given, by: { ...by, channel: 'page' } } as ReviewerCommand;
    if (!isFromPerson(command)) throw usage(`"${given.kind}" is not a reviewer's command.`);
    const name = field(TARGET_FIELDS, command.kind);
    if (typeof name === 'string' && given[name] === undefined)
      throw usage(`Give "${name}": the id of the one that the person saw.`);
    return answer(context, await runtime.execute(context.req.param('id'), command, { seen: numberIn('seen', seen) }));
  });
  return api;
}

/** A 404 response with a JSON error. */
export const notFound = (context: Context, message: string): Response =>
  context.json({ error: { code: 'not_found', message } }, 404);

const answer = (context: Context, result: Result): Response =>
  context.json(
    { ...result, misuse: undefined, error: errorOf(result) },
    result.outcome === 'accepted' ? 200 : result.misuse ? 400 : 409,
  );

function numberIn(name: string, given: unknown): number | undefined {
  if (given === undefined) return undefined;
  if (/^\d{1,15}$/.test(String(given))) return Number(given);
  throw usage(`"${name}" must be a whole number.`);
}
