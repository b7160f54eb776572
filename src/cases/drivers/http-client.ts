import { request as httpRequest, type IncomingHttpHeaders } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { messageOf } from '../../base/errors.js';
import { tryParseJson } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { DriverError, UnavailableError } from '../errors.js';

const MAX_BODY_BYTES = 16 * 2 ** 20;
const REFUSALS: Record<number, string> = {
  400: 'rejected',
  404: 'not_found',
  409: 'duplicate',
  410: 'not_found',
  412: 'conflict',
  422: 'rejected',
};

/** A service's response, with the request's method and URL. */
export interface Reply {
  readonly method: string;
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Undefined if it is empty or not JSON. */
  readonly body: unknown;
  readonly text: string;
}

/** The settings that apply to every request. */
export interface HttpClientSettings {
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly errorOf?: ((reply: Reply) => string | undefined) | undefined;
  /** Is told of each request other than a GET that has been answered. */
  onWrite(reply: Reply, body: unknown, ifMatch: string | undefined): void;
}

/** Names a request in a message, without the URL's user and password. */
export function requestLine({ method, url }: Pick<Reply, 'method' | 'url'>): string {
  return `${method} ${url.origin}${url.pathname}${url.search}`;
}

/** Resolves to a successful reply. A refusal throws a `DriverError`, and any other reply an error that describes it. */
export async function send(settings: HttpClientSettings, method: string, url: URL, body?: unknown): Promise<Reply> {
  const reply = await exchange(settings, method, url, body);
  if (method !== 'GET') settings.onWrite(reply, body, settings.headers['if-match']);
  const { status, headers, text } = reply;
  const answered = `${requestLine(reply)} answered ${status}`;
  const excerpt = text.trim() === '' ? '.' : `: ${firstLine(text.slice(0, 4000).replace(/\s+/g, ' '), 200)}`;
  const named = settings.errorOf?.(reply);
  if (named) throw new DriverError(named, `${answered}${excerpt}`);
  if (status >= 300 && status < 400) {
    throw new Error(`${answered}, a redirect to ${headers.location ?? 'nowhere'}. Point the route there instead.`);
  }
  // An HTML 404 may mean a wrong URL rather than a missing entity, so it must not count as `not_found`.
  const isHtml = /^\s*</.test(text) || (text !== '' && /html/i.test(headers['content-type'] ?? ''));
  if (isHtml && reply.body === undefined && status !== 500) {
    throw new Error(`${answered} with HTML, not JSON. Check the service's URL and the route. It began${excerpt}`);
  }
  const refusal = REFUSALS[status];
  if (refusal) throw new DriverError(refusal, `${answered}${excerpt}`);
  if (status >= 300) throw new Error(`${answered}${excerpt}`);
  if (method === 'GET' && reply.body === undefined) throw new Error(`${answered} with no JSON${excerpt}`);
  return reply;
}

function exchange(
  settings: HttpClientSettings,
  method: string,
  url: URL,
  body: unknown,
  isRetry = false,
): Promise<Reply> {
  const { timeoutMs } = settings;
  const isRead = method === 'GET';
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const content = payload && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload) };
  const headers = { accept: 'application/json', ...content, ...settings.headers };
  return new Promise((resolve, reject) => {
    // A keep-alive connection may close just as it is reused. A read can be retried, but a write never is, so a write
    // gets a new connection.
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
      method,
      headers,
      ...((!isRead || isRetry) && { agent: false }),
    });
    const timer = setTimeout(() => fail(`did not finish answering within ${timeoutMs} ms`), timeoutMs);
    let isOver = false;
    function end(settle: () => void): void {
      if (isOver) return;
      isOver = true;
      clearTimeout(timer);
      settle();
    }
    function fail(what: string, isUnsent = false): void {
      const warning = isRead || isUnsent ? '' : ' The write was not repeated, and may have taken effect.';
      end(() => reject(new UnavailableError(`${requestLine({ method, url })} ${what}.${warning}`)));
      request.destroy();
    }
    request.on('error', (error: NodeJS.ErrnoException) => {
      const cause = messageOf(error) || error.code;
      if (isRead && request.reusedSocket && error.code === 'ECONNRESET')
        end(() => resolve(exchange(settings, method, url, body, true)));
      else if (/^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH)$/.test(error.code ?? '')) {
        fail(`could not be sent: the service is down, or not at that address (${cause})`, true);
      } else fail(`failed (${cause})`);
    });
    request.on('response', (response) => {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', () => fail('was cut off in the middle of its answer'));
      response.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size > MAX_BODY_BYTES) fail('answered with more than the limit of 16 MB');
        else chunks.push(chunk);
      });
      response.on('end', () => {
        const text = new TextDecoder().decode(Buffer.concat(chunks));
        const { statusCode: status = 0, headers } = response;
        end(() => resolve({ method, url, status, headers, body: tryParseJson(text), text }));
      });
    });
    request.end(payload);
  });
}
