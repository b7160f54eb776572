import { timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { HttpBindings } from '@hono/node-server';
import type { Context, MiddlewareHandler } from 'hono';
import { sha256 } from '../../base/hash.js';
import type { Person } from '../../engine/commands.js';
import type { SignIn } from './sign-in.js';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  // The URL contains the token.
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
};

/** A request's context, once its sender is known. */
export type SignedIn = { Bindings: HttpBindings; Variables: { by: Person } };

/** A person who opens the page gets a sentence, and a client of the API gets JSON. */
const deny = (context: Context, status: 401 | 403, message: string): Response =>
  context.req.path === '/'
    ? context.text(message, status)
    : context.json({ error: { code: 'denied', message } }, status);

/** Everyone who has the server's one token is the same person. */
export function singleToken(token: string, by: Person): SignIn {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  return async ({ bearer, queryToken }) =>
    timingSafeEqual(digest(bearer ?? queryToken ?? ''), digest(token))
      ? by
      : { status: 401, message: 'The token is missing or wrong. Open the address that "runthrough review" printed.' };
}

/** Finds out who sent a request. No cookie is used, since a browser would send it to every port of this machine, the agent's own servers among them. */
export function authenticate(signIn: SignIn): MiddlewareHandler<SignedIn> {
  return async (context, next) => {
    const { req, env } = context;
    const found = await signIn({
      bearer: /^Bearer (.+)$/i.exec(req.header('authorization') ?? '')?.[1],
      queryToken: req.query('token'),
      header: (name) => req.header(name),
      peer: env.incoming.socket.remoteAddress ?? '',
    });
    if ('status' in found) return deny(context, found.status, found.message);
    context.set('by', { ...found, channel: 'page' });
    return next();
  };
}

/** Accepts a request only with a known host name, and no foreign origin. */
export function requireOwnSite(names: string[]): MiddlewareHandler {
  const known = ['localhost', ...names].map((name) => name.toLowerCase());
  return async (context, next) => {
    const { req } = context;
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    const host = req.header('host')?.toLowerCase() ?? '';
    // Another site can point its own name at this machine, but not an IP address.
    const name = host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
    if (!isIP(name) && !known.includes(name))
      return deny(context, 403, 'This host name is not allowed. Start the server with --allow-host.');
    const origin = req.header('origin');
    if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host)
      return deny(context, 403, "Another site's page may not call this server.");
    return next();
  };
}
