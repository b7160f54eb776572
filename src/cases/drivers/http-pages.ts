import { field } from '../../base/json.js';
import { isRecord, repr } from '../values.js';
import { type HttpClientSettings, type Reply, requestLine, send } from './http-client.js';

const MAX_PAGES = 10_000;
const MAX_MEGABYTES = 32;
const NEXT_LINKS = [
  ['next'],
  ['links', 'next'],
  ['links', 'next', 'href'],
  ['_links', 'next', 'href'],
  ['@odata.nextLink'],
];
const MORE_FIELD = /^(next|has_?(more|next)|more$|cursor$|after$|continuation|page_?token)/i;
const PAGES_FIELD = /^(pages|(total|num)_?pages|page_?count|last_?page)$/i;
const TOTAL_FIELD = /^(count|total(_?(count|items|elements|results))?)$/i;

/** How to read a paged list whose format is not recognized by default. */
export interface PagingOptions {
  /** The items of one page. The default is the body, or its only list. */
  items?(reply: Reply): unknown;
  /** The next page's URL, which may be relative. The default is the `Link` header's, or the body's `next`. */
  nextPage?(reply: Reply): string | URL | null | undefined | false;
}

/** The query parameter by which a list is paged. Pages are numbered from `first`, by default 1. */
export type ListParameter = { offset: string } | { page: string; first?: number };

/** Reads every item of a paged list. If there are signs of pages that it cannot reach, it throws. */
export async function allPages(
  first: Reply,
  settings: PagingOptions & HttpClientSettings,
  paging?: ListParameter,
): Promise<unknown[]> {
  const all: unknown[] = [];
  const seen = new Set<string>();
  let bytes = 0;
  for (let reply = first; ; ) {
    bytes += Buffer.byteLength(reply.text);
    if (bytes > MAX_MEGABYTES * 2 ** 20) {
      const remedy = 'Test on less data, or give the type a "find" route and "list: false"';
      throw new Error(`${requestLine(first)} gave a list that is over the limit of ${MAX_MEGABYTES} MB. ${remedy}.`);
    }
    seen.add(reply.url.href);
    const items = itemsOf(reply, settings);
    // A service that ignores the parameter gives its first page again.
    if (paging && (items.length === 0 || (seen.size > 1 && reply.text === first.text)))
      return checkTotal(all, first, reply);
    for (const item of items) all.push(item);
    const next = paging
      ? totalOf(reply) !== all.length && withParameter(first.url, paging, all.length, seen.size)
      : settings.nextPage
        ? settings.nextPage(reply)
        : nextOf(reply, all.length, seen.size);
    if (!next) return seen.size > 1 ? checkTotal(all, first, reply) : all;
    const url = new URL(next, reply.url);
    const problem =
      (url.origin !== first.url.origin && `is on another host, ${url.origin}`) ||
      (seen.has(url.href) && 'was already read') ||
      (seen.size >= MAX_PAGES && `is over the limit of ${MAX_PAGES} pages`);
    if (problem) throw new Error(`${requestLine(reply)} links to a next page that ${problem}.`);
    Object.assign(url, { username: first.url.username, password: first.url.password });
    reply = await send(settings, 'GET', url);
  }
}

function withParameter(first: URL, paging: ListParameter, items: number, pages: number): URL {
  const url = new URL(first);
  if ('offset' in paging) url.searchParams.set(paging.offset, `${items}`);
  else url.searchParams.set(paging.page, `${(paging.first ?? 1) + pages}`);
  return url;
}

/** Pages that skip rows would otherwise look like lost writes, and leave entities that clean-up cannot find. */
function checkTotal(all: unknown[], first: Reply, last: Reply): unknown[] {
  const total = Math.min(totalOf(first), totalOf(last));
  if (total <= all.length) return all;
  throw new Error(`${requestLine(first)} says that it has ${total} items, but its pages hold ${all.length}.`);
}

function totalOf(reply: Reply): number {
  return Math.max(0, ...pagingHints(reply).map(([name, value]) => (TOTAL_FIELD.test(name) && Number(value)) || 0));
}

function pagingHints({ body, headers }: Reply): (readonly [string, unknown])[] {
  return [...fieldsIn(body), ['total', Number(headers['x-total-count'])]];
}

function itemsOf(reply: Reply, { items }: PagingOptions): unknown[] {
  const { body } = reply;
  const lists = isRecord(body) ? Object.values(body).filter(Array.isArray) : [body];
  const found: unknown = items ? items(reply) : lists.length === 1 && lists[0];
  if (Array.isArray(found)) return found;
  throw new Error(`${requestLine(reply)} answered ${repr(body)}, with no plain list. Set the option "items".`);
}

function nextOf(reply: Reply, soFar: number, pages: number): string | undefined {
  const { body, headers } = reply;
  for (const [, url, settings = ''] of String(headers.link ?? '').matchAll(/<([^<>]*)>([^<]*)/g)) {
    if (/;\s*rel\s*=\s*("(?:[^"]* )?next[" ]|next\b)/i.test(settings)) return url;
  }
  const next = NEXT_LINKS.map((path) => field(body, ...path)).find(
    (value) => typeof value === 'string' && /^(https?:|[/?])/.test(value),
  );
  if (typeof next === 'string') return next;
  const hint = pagingHints(reply).find(
    ([name, value]) =>
      (MORE_FIELD.test(name) && value) ||
      (TOTAL_FIELD.test(name) && Number(value) > soFar) ||
      (PAGES_FIELD.test(name) && Number(value) > pages),
  );
  if (!hint) return undefined;
  throw new Error(
    `${requestLine(reply)} has more pages (${hint[0]}: ${repr(hint[1])}). Set the option "nextPage", or "paging" on its route.`,
  );
}

/** The envelope's fields, including nested ones. Lists, which hold the items, are not entered. */
function fieldsIn(value: unknown, depth = 0): (readonly [string, unknown])[] {
  if (!isRecord(value) || depth > 3) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    isRecord(inner) ? fieldsIn(inner, depth + 1) : [[name, inner] as const],
  );
}
