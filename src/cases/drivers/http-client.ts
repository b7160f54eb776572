import { type IncomingHttpHeaders, request as overHttp } from 'node:http';
import { request as overHttps } from 'node:https';
import { messageOf } from '../../base/errors.js';
import { tryParseJson } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { DriverError, NoAnswer } from '../errors.js';

const BODY_BYTES = 16 * 2 ** 20;
const REFUSALS: Record<number, string> = {
  400: 'rejected',
  404: 'not_found',
  409: 'duplicate',
  410: 'not_found',
  422: 'rejected',
};

export interface Reply {
  readonly method: string;
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** Undefined if it is empty or not JSON. */
  readonly body: unknown;
  readonly text: string;
}

export interface ClientSettings {
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly errorOf?: ((reply: Reply) => string | undefined) | undefined;
}

/** It leaves out the URL's user and password. */
export function requestLine({ method, url }: Pick<Reply, 'method' | 'url'>): string {
  return `${method} ${url.origin}${url.pathname}${url.search}`;
}

/** A successful reply. A refusal is thrown as a `DriverError`, and anything else as an error that says what came. */
export async function ask(settings: ClientSettings, method: string, url: URL, body?: unknown): Promise<Reply> {
  const reply = await exchange(settings, method, url, body);
  const { status, headers, text } = reply;
  const answered = `${requestLine(reply)} answered ${status}`;
  const excerpt = text.trim() === '' ? '.' : `: ${firstLine(text.replace(/\s+/g, ' ').slice(0, 400), 200)}`;
  const named = settings.errorOf?.(reply);
  if (named) throw new DriverError(named, `${answered}${excerpt}`);
  if (status >= 300 && status < 400) {
    throw new Error(
      `${answered}, a redirect to ${headers.location ?? 'nowhere'}. None is followed, so map the route there.`,
    );
  }
  // A 404 page comes from a wrong URL as readily as from a missing entity, and must not pass for `not_found`.
  if (
    reply.body === undefined &&
    (/^\s*</.test(text) || (text !== '' && /html/i.test(headers['content-type'] ?? '')))
  ) {
    throw new Error(`${answered} with HTML, not JSON. Check the service's URL and the route. It began${excerpt}`);
  }
  const refusal = REFUSALS[status];
  if (refusal) throw new DriverError(refusal, `${answered}${excerpt}`);
  if (status >= 300) throw new Error(`${answered}${excerpt}`);
  if (method === 'GET' && reply.body === undefined) throw new Error(`${answered} with no JSON${excerpt}`);
  return reply;
}

function exchange(settings: ClientSettings, method: string, url: URL, body: unknown, isRetry = false): Promise<Reply> {
  const { timeoutMs } = settings;
  const isRead = method === 'GET';
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const content = payload && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(payload) };
  const headers = { accept: 'application/json', ...content, ...settings.headers };
  return new Promise((resolve, reject) => {
    // A kept connection may be closing as we write to it. A read can then be repeated; a write never is, so it gets its own.
    const request = (url.protocol === 'https:' ? overHttps : overHttp)(url, {
      method,
      headers,
      ...((!isRead || isRetry) && { agent: false }),
    });
    const timer = setTimeout(() => fail(`gave no whole answer within ${timeoutMs} ms`), timeoutMs);
    let isOver = false;
    function end(settle: () => void): void {
      if (isOver) return;
      isOver = true;
      clearTimeout(timer);
      settle();
    }
    function fail(what: string, isUnsent = false): void {
      const doubt = isRead || isUnsent ? '' : ' The write was not repeated, and may have taken effect.';
      end(() => reject(new NoAnswer(`${requestLine({ method, url })} ${what}.${doubt}`)));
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
        if (size > BODY_BYTES) fail('answered with more than the limit of 16 MB');
        else chunks.push(chunk);
      });
      response.on('end', () => {
        const text = new TextDecoder().decode(Buffer.concat(chunks));
        end(() =>
          resolve({
            method,
            url,
            status: response.statusCode ?? 0,
            headers: response.headers,
            body: tryParseJson(text),
            text,
          }),
        );
      });
    });
    request.end(payload);
  });
}
