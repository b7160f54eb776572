import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import * as z from 'zod/mini';
import { checkOptions, LIST } from '../../base/check-arguments.js';
import { messageOf, RunthroughError, systemCode, toUserError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import type { Person } from '../../engine/commands.js';
import { PERSON } from '../../runtime/command-schemas.js';
import type { Runtime } from '../../runtime/runtime.js';
import { authenticate } from './auth.js';
import { notFound, routes } from './routes.js';

export interface ReviewOptions {
  /** In whose name the page acts. */
  by: Person;
  /** With 0, a free one. Default: 4747, or a free one if that is taken. */
  port?: number;
  /** Default: 127.0.0.1. */
  host?: string;
  /** The names by which it may be reached, beside `localhost` and any address. */
  names?: string[];
  /** Default: a random one. */
  token?: string;
}

export interface ReviewServer {
  /** Of the page, with the token. */
  url: string;
  port: number;
  token: string;
  close(): Promise<void>;
}

const USUAL_PORT = 4747;
const FILES = { 'page.js': 'text/javascript', 'page.css': 'text/css', 'icon.svg': 'image/svg+xml' };

const shellOf = (token: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runthrough</title>
<link rel="icon" href="icon.svg?token=${token}">
<link rel="stylesheet" href="page.css?token=${token}">
<script type="module" src="page.js?token=${token}"></script>
<body><noscript>This page needs JavaScript.</noscript>`;

/** Serves a project's runs to a reviewer: a page, and the API behind it. */
export async function serveReview(runtime: Runtime, options: ReviewOptions): Promise<ReviewServer> {
  checkOptions(
    options,
    { by: PERSON, port: z.int('a whole number'), host: z.string(), names: LIST, token: z.string() },
    ['by'],
  );
  const { by, host = '127.0.0.1', names = [], token = randomBytes(24).toString('base64url') } = options;
  if (!/^[\w-]{20,200}$/.test(token))
    throw new RunthroughError(
      'usage',
      'The token must have 20 to 200 letters, digits, "-" and "_". Change RUNTHROUGH_REVIEW_TOKEN, or unset it.',
    );
  const app = new Hono();
  app.use(authenticate(token, [host, ...names]));
  app.get('/', (context) => context.html(shellOf(token)));
  for (const [name, type] of Object.entries(FILES)) {
    const text = readFileSync(join(packageRoot(), 'dist/page', name), 'utf8');
    app.get(`/${name}`, (context) => context.body(text, 200, { 'content-type': `${type}; charset=utf-8` }));
  }
  app.route('/api', routes(runtime, by));
  app.notFound((context) => notFound(context, `There is no route ${context.req.method} ${context.req.path}.`));
  app.onError((thrown, context) => {
    const error = toUserError(thrown);
    const code = error instanceof RunthroughError ? error.code : 'internal';
    return context.json(
      { error: { code, message: messageOf(error) } },
      code === 'usage' ? 400 : code === 'busy' ? 503 : 500,
    );
  });

  const server = createServer(
    { requestTimeout: 30_000 },
    getRequestListener(app.fetch, { overrideGlobalObjects: false }),
  );
  const listen = (port: number): Promise<unknown> =>
    Promise.resolve().then(() => once(server.listen(port, host), 'listening'));
  await listen(options.port ?? USUAL_PORT)
    .catch((error) =>
      options.port === undefined && systemCode(error) === 'EADDRINUSE' ? listen(0) : Promise.reject(error),
    )
    .catch((error) => {
      throw new RunthroughError(
        'usage',
        `The page cannot be served there. Give another --port or --host. (${messageOf(error)})`,
      );
    });
  const { port } = server.address() as AddressInfo;
  const shown = ['0.0.0.0', '::'].includes(host) ? (names[0] ?? 'localhost') : isIPv6(host) ? `[${host}]` : host;
  return {
    url: `http://${shown}:${port}/?token=${token}`,
    port,
    token,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
