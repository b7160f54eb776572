import { messageOf, newerFormat, RunthroughError } from '../base/errors.js';
import { fetchFrom } from '../base/http/proxied-fetch.js';
import { field, listAt, numberAt, textAt } from '../base/json.js';
import type { RunHandle } from '../runtime/run-handle.js';

type Headers = Record<string, string | number | undefined>;
type ApiResponse = { status: number; headers: Headers; data?: unknown };

/** Saved between processes, so that each command does not fetch the same pages or hit the same rate limit. */
interface ClientCache {
  format: number;
  pages: Record<string, { etag: string; data: unknown }>;
  /** No request is made before this time. */
  quietUntil?: number;
}

const FORMAT = 1;
const PUBLIC_API = 'https://api.github.com';
const PAGE = 100;
const COMMIT = /(?<=commits\/|head_sha=)[0-9a-f]{40,}/;
const PERMANENT = [401, 403, 404, 410, 422];
const NEEDED = 'contents=read, issues=write, pull_requests=write';
const TIMEOUT_MS = 20_000;
/** GitHub asks for at least this pause after a rate limit that gives no time. */
const DEFAULT_PAUSE_MS = 60_000;
/** GitHub gives its time in whole seconds, so a smaller difference means nothing. */
const MIN_SKEW_MS = 3000;

/** The API's URL. It comes only from the environment, so that no file on a branch can redirect the token. */
export const apiOf = (env: NodeJS.ProcessEnv): string => (env.GITHUB_API_URL?.trim() || PUBLIC_API).replace(/\/+$/, '');

/** A failure to use GitHub. `status` is the HTTP status, or 0 if there is none. */
export class GitHubError extends RunthroughError {
  /** Whether the same request would fail again, until a person does something about it. */
  readonly isPermanent: boolean;

  constructor(
    message: string,
    readonly status = 0,
  ) {
    super('service', message);
    this.isPermanent = PERMANENT.includes(status);
  }
}

/** GitHub's REST API, with conditional requests and its rate limits. It retries nothing: the next poll does. */
export class GitHubClient {
  /** How far GitHub's clock is ahead of ours. */
  skewMs = 0;
  private readonly fetch: typeof fetch;
  private loading?: Promise<ClientCache>;

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly stored?: RunHandle['trackerState'],
  ) {
    this.fetch = fetchFrom(env);
  }

  async get(path: string): Promise<unknown> {
    const cache = await this.cache();
    const known = cache.pages[path];
    const condition = known && { 'if-none-match': known.etag };
    const { status, headers, data } = await this.request('GET', path, undefined, condition);
    if (status === 304) return known?.data;
    if (headers.etag) cache.pages[path] = { etag: String(headers.etag), data };
    // What was asked about an earlier commit is not asked again.
    const commit = COMMIT.exec(path)?.[0];
    for (const other of commit ? Object.keys(cache.pages) : [])
      if (COMMIT.test(other) && !other.includes(commit ?? '')) delete cache.pages[other];
    await this.stored?.save(cache);
    return data;
  }

  /** A full page may be unchanged while a new one has begun after it, so the next is always requested. */
  async list(path: string): Promise<unknown[]> {
    const all: unknown[] = [];
    for (let page = 1; all.length === (page - 1) * PAGE; page++) {
      const items = await this.get(`${path}${path.includes('?') ? '&' : '?'}per_page=${PAGE}&page=${page}`);
      if (!Array.isArray(items)) throw new GitHubError(`GitHub gave no list for ${path}. Check GITHUB_API_URL.`);
      all.push(...items);
    }
    return all;
  }

  /** A text file that the API redirects to, such as a job's log. */
  async text(path: string): Promise<string> {
    return textAt((await this.request('GET', path, undefined, undefined, true)).data);
  }

  async send(method: 'POST' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<unknown> {
    await this.stored?.beforeWrite();
    return (await this.request(method, path, body)).data;
  }

  private async request(
    method: string,
    path: string,
    data?: object,
    more?: Headers,
    isText = false,
  ): Promise<ApiResponse> {
    const token = (this.env.GITHUB_TOKEN || this.env.GH_TOKEN)?.trim();
    if (!token) throw new GitHubError('GitHub needs a token. Set GITHUB_TOKEN.', 401);
    const { quietUntil = 0 } = await this.cache();
    if (Date.now() < quietUntil) throw rateLimited(quietUntil);
    const { request } = await import('@octokit/request');
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'runthrough',
      'x-github-api-version': '2022-11-28',
      ...more,
    };
    const options = { method, url: path, baseUrl: apiOf(this.env), headers, ...(data && { data }) };
    const answer = await request({
      ...options,
      request: { fetch: this.fetch, signal: AbortSignal.timeout(TIMEOUT_MS), log: { warn() {} } },
    } as never).catch((error) => {
      const response = field(error, 'response');
      if (response) return response;
      throw new GitHubError(`GitHub cannot be reached: ${messageOf(error)}.`);
    });
    const [status, given] = [numberAt(answer, 'status'), Object(field(answer, 'headers')) as Headers];
    const skew = Date.parse(String(given.date)) - Date.now();
    this.skewMs = Math.abs(skew) > MIN_SKEW_MS ? skew : 0;
    const [body, what] = [field(answer, 'data'), `${method} ${path.split('?')[0]}`];
    if (status >= 400) throw await this.errorFor(status, given, reasonsIn(body), what);
    // Octokit gives a body that it could not read or parse as text.
    if (!isText && typeof body !== 'object' && status !== 204 && status !== 304)
      throw new GitHubError(`GitHub's answer to ${what} broke off or is not JSON. If it recurs, check GITHUB_API_URL.`);
    return { status, headers: given, data: body };
  }

  private async errorFor(status: number, headers: Headers, detail: string, what: string): Promise<GitHubError> {
    const isExhausted = String(headers['x-ratelimit-remaining']) === '0';
    if (status === 429 || (status === 403 && (isExhausted || headers['retry-after'] || /rate limit/i.test(detail)))) {
      const reset = isExhausted ? Number(headers['x-ratelimit-reset']) * 1000 - this.skewMs : 0;
      const cache = await this.cache();
      cache.quietUntil = Date.now() + Number(headers['retry-after']) * 1000 || reset || Date.now() + DEFAULT_PAUSE_MS;
      await this.stored?.save(cache);
      return rateLimited(cache.quietUntil);
    }
    const remedies: Record<number, string> = {
      401: 'Check GITHUB_TOKEN.',
      403: `Give the token these permissions there: ${headers['x-accepted-github-permissions'] ?? NEEDED}.`,
      404: 'Check the name, and that the token may see that repository.',
      410: 'The issue was deleted, or that repository has issues turned off.',
    };
    const message = `GitHub answered ${status} to ${what}${detail && `: ${detail}`}. ${remedies[status] ?? ''}`;
    return new GitHubError(message.trim(), status);
  }

  /** Loaded at the first request, so that a newer format degrades the run as an outage does. */
  private async cache(): Promise<ClientCache> {
    this.loading ??= (async () => ({ format: FORMAT, pages: {}, ...Object(await this.stored?.load()) }))();
    const cache = await this.loading;
    if (this.stored && cache.format > FORMAT) throw newerFormat(this.stored.location, `it has format ${cache.format}`);
    return cache;
  }
}

function rateLimited(until: number): GitHubError {
  return new GitHubError(`GitHub's rate limit is reached, until ${new Date(until).toISOString()}.`, 429);
}

/** A 422 says only "Validation Failed", and has the cause in `errors`. */
function reasonsIn(body: unknown): string {
  const describeError = (error: unknown): string =>
    textAt(error) ||
    textAt(error, 'message') ||
    ['resource', 'field', 'code'].map((key) => textAt(error, key)).join(' ');
  return [textAt(body, 'message'), ...listAt(body, 'errors').map(describeError)].filter(Boolean).join('; ');
}
