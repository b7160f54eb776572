import { type Context, Hono } from 'hono';
import * as z from 'zod/mini';
import { checkOptions } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import { bodyOf } from '../../base/http/request-body.js';
import { field, tryParseJson } from '../../base/json.js';
import type { ReviewerCommand } from '../../engine/commands.js';
import { isFromPerson } from '../../engine/decide.js';
import { isMapping } from '../../input/zod-issues.js';
import { errorOf, type Result } from '../../runtime/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import { activityOf } from './activity.js';
import type { Agents, StartRequest } from './agents.js';
import type { SignedIn } from './auth.js';
import { artifactDownload, extensionDownload } from './downloads.js';
import type { Feeds } from './feeds.js';
import { FIRST_PAGE, type InboxQuery, inbox } from './inbox.js';
import { runView } from './run-view.js';
import { inboxStream, runStream } from './streams.js';
import { inboxUpdate, runUpdate } from './updates.js';

type Api = SignedIn & { Variables: { body: Record<string, unknown> } };

const BODY_BYTES = 2 ** 20;
const TOO_LARGE = { error: { code: 'usage', message: 'The body is over the limit of 1 MB.' } };

/** For each kind of command, the field that must identify what the person saw. */
const TARGET_FIELDS: Record<string, string> = { approve: 'review', request_changes: 'review', answer: 'widget' };

/** These commands hand the run back to its agent. */
const RESUMING = ['approve', 'request_changes', 'answer', 'reply', 'reopen', 'skip'];
/** These do too, if the agent gave up at its gate. */
const UNBLOCKING = ['accept', 'restore'];
const START_FIELDS = {
  task: z.string(),
  workflow: z.string(),
  from: z.string(),
  tier: z.string(),
  inputs: z.record(z.string(), z.string()),
  worktree: z.boolean(),
};

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** The API, which acts on behalf of whoever has signed in. */
export function routes(runtime: Runtime, feeds: Feeds, agents: Agents): Hono<Api> {
  const api = new Hono<Api>();
  api.post('*', async (context, next) => {
    // Hono's own limit fails on a body of no stated length, unless its Request replaces the global one.
    const text = await bodyOf(context.env.incoming, BODY_BYTES);
    if (text === undefined) return context.json(TOO_LARGE, 413, { connection: 'close' });
    const body = tryParseJson(text);
    context.set('body', isMapping(body) ? body : {});
    return next();
  });
  api.get('/me', (context) => context.json({ name: context.var.by.name }));
  api.get('/runs', async (context) => context.json(await inbox(runtime, inboxQuery(context))));
  api.get('/events', (context) => inboxStream(context, feeds.inbox(inboxQuery(context))));
  api.get('/updates', async (context) =>
    context.json(await inboxUpdate(feeds, agents, inboxQuery(context), context.req.query('tag'))),
  );
  api.get('/stats', async (context) =>
    context.json(await runtime.stats({ days: numberIn('days', context.req.query('days')) })),
  );
  api.get('/workflows', (context) => context.json(agents.launcher.workflows()));
  api.post('/runs', async (context) => {
    checkOptions(context.var.body, START_FIELDS, ['task']);
    const result = await agents.launcher.start(context.var.body as unknown as StartRequest, context.var.by);
    if (result.outcome === 'accepted') await agents.run(result.id);
    return answer(context, result);
  });

  api.use('/runs/:id/*', async (context, next) => {
    const id = context.req.param('id');
    if (!(await runtime.has(id))) return notFound(context, `There is no run "${id}" in this project.`);
    await runtime.handle(id).view();
    return next();
  });
  api.get('/runs/:id', async (context) =>
    context.json(
      await runView(runtime, context.req.param('id'), context.var.by, numberIn('since', context.req.query('since'))),
    ),
  );
  api.get('/runs/:id/log', async (context) =>
    context.json(await runtime.log(context.req.param('id'), numberIn('since', context.req.query('since')))),
  );
  api.get('/runs/:id/events', (context) => {
    const since = numberIn('since', context.req.header('last-event-id') ?? context.req.query('since'));
    return runStream(context, feeds.run(context.req.param('id')), since ?? 0);
  });
  api.get('/runs/:id/updates', async (context) => {
    const known = {
      since: numberIn('since', context.req.query('since')) ?? 0,
      tag: context.req.query('tag'),
      by: context.var.by,
    };
    return context.json(await runUpdate(feeds, agents, runtime.handle(context.req.param('id')), known));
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
  api.get('/runs/:id/download', async (context) => {
    const path = context.req.query('path') ?? '';
    const response = await artifactDownload(context, runtime.handle(context.req.param('id')), path);
    return response ?? notFound(context, `${path} is not an artifact of this run, or is not a regular file.`);
  });
  api.get('/runs/:id/export', async (context) => {
    const name = context.req.query('name') ?? '';
    const response = await extensionDownload(context, runtime.handle(context.req.param('id')), name);
    return response ?? notFound(context, `This run has no export named "${name}".`);
  });
  api.post('/runs/:id/:action{run|stop}', async (context) => {
    const { id, action } = context.req.param();
    await (action === 'run' ? agents.run(id) : agents.stop(id));
    return context.json(await agents.statusOf(id));
  });
  api.get('/runs/:id/reopen', async (context) =>
    answer(
      context,
      await runtime.previewReopen(context.req.param('id'), context.req.query('phase') ?? '', context.var.by),
    ),
  );
  api.post('/runs/:id/commands', async (context) => {
    const { seen, ...given } = context.var.body;
    if (given.kind === undefined) throw usage('The body must be a JSON object with "kind".');
    const command = { ...given, by: context.var.by } as ReviewerCommand;
    if (!isFromPerson(command)) throw usage(`"${given.kind}" is not a reviewer's command.`);
    const name = field(TARGET_FIELDS, command.kind);
    if (typeof name === 'string' && given[name] === undefined)
      throw usage(`Give "${name}": the id of the one that the person saw.`);
    const id = context.req.param('id');
    const result = await runtime.execute(id, command, { seen: numberIn('seen', seen) });
    const isUnblocked =
      UNBLOCKING.includes(command.kind) && (await runtime.handle(id).lastStop())?.reason === 'no_claim';
    const isResumed = result.outcome !== 'refused' && (RESUMING.includes(command.kind) || isUnblocked);
    const { status, parent, queuedAt } = runtime.handle(id).latest.state;
    if (agents.isEnabled && !queuedAt && isResumed && (status === 'working' || (parent && status === 'complete')))
      await agents.run(id);
    return answer(context, result);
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

function inboxQuery({ req, var: { by } }: Context<Api>): InboxQuery {
  const limit = numberIn('limit', req.query('limit')) ?? FIRST_PAGE;
  return { by, limit, text: req.query('text')?.trim().slice(0, 200) ?? '', status: req.query('status') ?? '' };
}

function numberIn(name: string, given: unknown): number | undefined {
  if (given === undefined) return undefined;
  if (/^\d{1,15}$/.test(String(given))) return Number(given);
  throw usage(`"${name}" must be a whole number.`);
}
