import { field } from '../../base/json.js';
import { isRecord, shown } from '../values.js';
import { type Reply, requestLine } from './http-client.js';

const PAGES = 10_000;
const MEGABYTES = 32;
const NEXT = [['next'], ['links', 'next'], ['links', 'next', 'href'], ['_links', 'next', 'href'], ['@odata.nextLink']];
const SAYS_MORE = /^(next|has_?(more|next)|more$|cursor$|after$|continuation|page_?token)/i;
const SAYS_PAGES = /^(pages|(total|num)_?pages|page_?count|last_?page)$/i;
const SAYS_TOTAL = /^(count|total(_?(count|items|elements|results))?)$/i;

export interface Paging {
  /** The items of one page. The default is the body, or its only list. */
  items?(reply: Reply): unknown;
  /** The next page's URL, which may be relative. The default is the `Link` header's, or the body's `next`. */
  nextPage?(reply: Reply): string | URL | null | undefined | false;
}

/** Every item of a list. One that may go on in a way that we cannot follow is an error, never a shorter list. */
export async function allPages(first: Reply, paging: Paging, get: (url: URL) => Promise<Reply>): Promise<unknown[]> {
  const all: unknown[] = [];
  const seen = new Set<string>();
  let bytes = 0;
  for (let reply = first; ; ) {
    bytes += Buffer.byteLength(reply.text);
    if (bytes > MEGABYTES * 2 ** 20) {
      const remedy = 'Test on less data, or give the type a "find" route and "list: false"';
      throw new Error(`${requestLine(first)} gave a list that is over the limit of ${MEGABYTES} MB. ${remedy}.`);
    }
    seen.add(reply.url.href);
    for (const item of itemsOf(reply, paging)) all.push(item);
    const next = paging.nextPage ? paging.nextPage(reply) : nextOf(reply, all.length, seen.size);
    if (!next) return seen.size > 1 ? whole(all, first, reply) : all;
    const url = new URL(next, reply.url);
    const fault =
      (url.origin !== first.url.origin && `another host, ${url.origin}, which is not asked`) ||
      (seen.has(url.href) && 'one that was already read') ||
      (seen.size >= PAGES && `more than the limit of ${PAGES}`);
    if (fault) throw new Error(`${requestLine(reply)} gave as its next page ${fault}.`);
    reply = await get(Object.assign(url, { username: first.url.username, password: first.url.password }));
  }
}

/** Pages that skip rows would otherwise show as lost writes, and leave entities that cleaning up cannot find. */
function whole(all: unknown[], first: Reply, last: Reply): unknown[] {
  const total = Math.min(totalOf(first), totalOf(last));
  if (total <= all.length) return all;
  throw new Error(`${requestLine(first)} says that it has ${total} items, and its pages hold ${all.length}.`);
}

function totalOf(reply: Reply): number {
  return Math.max(0, ...signsIn(reply).map(([name, value]) => (SAYS_TOTAL.test(name) && Number(value)) || 0));
}

function signsIn({ body, headers }: Reply): (readonly [string, unknown])[] {
  return [...fieldsIn(body), ['total', Number(headers['x-total-count'])]];
}

function itemsOf(reply: Reply, { items }: Paging): unknown[] {
  const { body } = reply;
  const lists = isRecord(body) ? Object.values(body).filter(Array.isArray) : [body];
  const found: unknown = items ? items(reply) : lists.length === 1 && lists[0];
  if (Array.isArray(found)) return found;
  throw new Error(
    `${requestLine(reply)} answered ${shown(body)}, with no plain list. Say where it is with the option "items".`,
  );
}

function nextOf(reply: Reply, soFar: number, pages: number): string | undefined {
  const { body, headers } = reply;
  for (const [, url, settings = ''] of String(headers.link ?? '').matchAll(/<([^<>]*)>([^<]*)/g)) {
    if (/;\s*rel\s*=\s*("(?:[^"]* )?next[" ]|next\b)/i.test(settings)) return url;
  }
  const next = NEXT.map((path) => field(body, ...path)).find(
    (value) => typeof value === 'string' && /^(https?:|[/?])/.test(value),
  );
  if (typeof next === 'string') return next;
  const sign = signsIn(reply).find(
    ([name, value]) =>
      (SAYS_MORE.test(name) && value) ||
      (SAYS_TOTAL.test(name) && Number(value) > soFar) ||
      (SAYS_PAGES.test(name) && Number(value) > pages),
  );
  if (!sign) return undefined;
  throw new Error(
    `${requestLine(reply)} has more pages (${sign[0]}: ${shown(sign[1])}). Give their URLs with the option "nextPage".`,
  );
}

/** Those of the envelope, at any depth. The items lie in a list, and are left out. */
function fieldsIn(value: unknown, depth = 0): (readonly [string, unknown])[] {
  if (!isRecord(value) || depth > 3) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    isRecord(inner) ? fieldsIn(inner, depth + 1) : [[name, inner] as const],
  );
}
