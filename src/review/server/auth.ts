import { timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { MiddlewareHandler } from 'hono';
import { sha256 } from '../../base/hash.js';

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

/**
 * Accepts a request only with the token, a known host name, and no foreign origin. No cookie is used, since a
 * browser would send it to every port of this machine, the agent's own servers among them.
 */
export function authenticate(token: string, names: string[]): MiddlewareHandler {
  const digest = (text: string): Buffer => Buffer.from(sha256(text));
  const known = ['localhost', ...names].map((name) => name.toLowerCase());
  return async (context, next) => {
    const { req } = context;
    for (const [name, value] of Object.entries(HEADERS)) context.header(name, value);
    const deny = (status: 401 | 403, message: string): Response =>
      context.json({ error: { code: 'denied', message } }, status);
    const host = req.header('host')?.toLowerCase() ?? '';
    // Another site can point its own name at this machine, but not an IP address.
    const name = host.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
    if (!isIP(name) && !known.includes(name))
      return deny(403, 'This host name is not allowed. Start the server with --allow-host.');
    const origin = req.header('origin');
    if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host)
      return deny(403, "Another site's page may not call this server.");
    const given = /^Bearer (.+)$/i.exec(req.header('authorization') ?? '')?.[1] ?? req.query('token') ?? '';
    if (!timingSafeEqual(digest(given), digest(token)))
      return deny(401, 'The token is missing or wrong. Open the address that "runthrough review" printed.');
    return next();
  };
}
