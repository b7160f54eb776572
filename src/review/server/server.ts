import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import * as z from 'zod/mini';
import { checkOptions, INTERNAL, LIST } from '../../base/check-arguments.js';
import { messageOf, RunthroughError, systemCode, toUserError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import type { Person } from '../../engine/commands.js';
import { PERSON } from '../../runtime/commands/schemas.js';
import type { Runtime } from '../../runtime/runtime.js';
import { Agents, type RunLauncher } from './agents.js';
import { authenticate, requireOwnSite, type SignedIn, singleToken } from './auth.js';
import { Feeds } from './feeds.js';
import { notFound, routes } from './routes.js';
import type { SignIn } from './sign-in.js';

/** The options of `serveReview`. */
export interface ReviewOptions {
  /** The person on whose behalf the page acts. */
  by: Person;
  /** 0 picks a free port. Default: 4747, or a free port if that is taken. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Host names to accept, besides `localhost` and IP addresses. */
  names?: string[];
  /** Default: a random token. */
  token?: string;
  /** @internal With one, the page can start runs and run their agents. */
  launcher?: RunLauncher;
  /** @internal With one, each person acts as themselves, and `by` and `token` are not used. */
  signIn?: SignIn;
}

/** A running server for the review page. */
export interface ReviewServer {
  /** The page's URL, including the token. */
  url: string;
  port: number;
  token: string;
  close(): Promise<void>;
}

const DEFAULT_PORT = 4747;
const FILES = { 'page.js': 'text/javascript', 'page.css': 'text/css', 'icon.svg': 'image/svg+xml' };

const pageHtml = (query: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runthrough</title>
<link rel="icon" href="icon.svg${query}">
<link rel="stylesheet" href="page.css${query}">
<script type="module" src="page.js${query}"></script>
<body><noscript>This page needs JavaScript.</noscript>`;

/** Serves a project's runs to a reviewer: a page, and the API behind it. */
export async function serveReview(runtime: Runtime, options: ReviewOptions): Promise<ReviewServer> {
  checkOptions(
    options,
    {
      by: PERSON,
      port: z.int('a whole number'),
      host: z.string(),
      names: LIST,
      token: z.string(),
      launcher: INTERNAL,
      signIn: INTERNAL,
    },
    ['by'],
  );
  const { by, host = '127.0.0.1', names = [], token = randomBytes(24).toString('base64url') } = options;
  if (!/^[\w-]{20,200}$/.test(token))
    throw new RunthroughError(
      'usage',
      'The token must have 20 to 200 letters, digits, "-" and "_". Change RUNTHROUGH_REVIEW_TOKEN, or unset it.',
    );
  const { signIn } = options;
  const query = signIn ? '' : `?token=${token}`;
  const app = new Hono<SignedIn>();
  // A load balancer has no token, and knows the server by a name of its own.
  app.get('/health', async (context) => {
    const isUp = await runtime.has('health').then(
      () => true,
      () => false,
    );
    return context.json({ ok: isUp }, isUp ? 200 : 503, { 'cache-control': 'no-store' });
  });
  app.use(requireOwnSite([host, ...names]));
  // A team's page must load before its reader has signed in. It holds nothing of the project.
  app.use(signIn ? '/api/*' : '*', authenticate(signIn ?? singleToken(token, by)));
  app.get('/', (context) => context.html(pageHtml(query)));
  for (const [name, type] of Object.entries(FILES)) {
    const text = readFileSync(join(packageRoot(), 'dist/page', name), 'utf8');
    app.get(`/${name}`, (context) => context.body(text, 200, { 'content-type': `${type}; charset=utf-8` }));
  }
  const [feeds, agents] = [new Feeds(runtime), new Agents(runtime, options.launcher)];
  app.route('/api', routes(runtime, feeds, agents));
  app.notFound((context) => notFound(context, `There is no route ${context.req.method} ${context.req.path}.`));
  app.onError((thrown, context) => {
    const error = toUserError(thrown);
    const code = error instanceof RunthroughError ? error.code : 'internal';
    const status = code === 'usage' || code === 'query' ? 400 : code === 'busy' || code === 'unavailable' ? 503 : 500;
    return context.json({ error: { code, message: messageOf(error) } }, status);
  });

  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ requestTimeout: 30_000 }, listener);
  const listen = async (port: number): Promise<unknown> => {
    try {
      return await once(server.listen(port, host), 'listening');
    } catch (error) {
      if (port !== 0 && options.port === undefined && systemCode(error) === 'EADDRINUSE') return listen(0);
      const problem = 'The page cannot be served there. Give another --port or --host.';
      throw new RunthroughError('usage', `${problem} (${messageOf(error)})`);
    }
  };
  await listen(options.port ?? DEFAULT_PORT);
  const { port } = server.address() as AddressInfo;
  const shown = ['0.0.0.0', '::'].includes(host) ? (names[0] ?? 'localhost') : isIPv6(host) ? `[${host}]` : host;
  return {
    url: `http://${shown}:${port}/${query}`,
    port,
    token,
    async close() {
      await new Promise((closed) => server.close(closed).closeAllConnections());
      feeds.close();
      await agents.stopAll();
    },
  };
}
