import { validateHeaderName, validateHeaderValue } from 'node:http';
import { firstLine } from '../../base/text/printable.js';
import { urlVariableOf } from '../../base/url-variable.js';
import { callerSite } from '../call-site.js';
import { AuthoringError, atCallSite } from '../errors.js';
import { type AnyModel, checkModel, type Model } from '../model.js';
import type { ChangesOf, Definition, TraversalName, TypeName } from '../model-types.js';
import { checkFlags, checkFunctions, checkKeys, isRecord, ownValue, positiveInt, repr } from '../values.js';
import type { Ref } from './driver.js';
import type { Reply } from './http-client.js';
import type { PagingOptions } from './http-pages.js';
import { mappingOf, type Resource, type ResourceMapping, routeOf } from './http-routes.js';
import { callRoute, type HttpService } from './http-service.js';
import { httpStore } from './http-store.js';
import { checkLacks, type Lack } from './lacks.js';
import type { StoreTolerances } from './store.js';
import { type StoreDriver, storeDriver } from './store-driver.js';

/** The options of `httpDriver`. */
export interface HttpOptions<D = Definition> extends PagingOptions, StoreTolerances {
  /** `order-api` reads the service's URL from `ORDER_API_URL`. */
  component?: string;
  /** The URL itself, instead of `component`. */
  url?: string;
  routes: { [T in TypeName<D>]: string | Resource<TraversalName<D, T>, keyof ChangesOf<D, T> & string> };
  /** Set this if the service has transactions. `begin` answers `{ id }`, which each write then carries in `header`. */
  transactions?: { begin: string; commit: string; rollback: string; header: string };
  headers?: Record<string, string>;
  /** For each request. The default is 10,000. */
  timeoutMs?: number;
  /** Missing abilities, besides those that follow from the routes. */
  lacks?: readonly Lack<TypeName<D>>[];
  /** Names the error that a reply means, if its status does not. */
  errorOf?(reply: Reply): string | undefined;
}

/** A driver for a REST service. */
export interface HttpDriver extends StoreDriver {
  /** For custom steps: calls any route. `{id}` or `{key}` in it is filled in from a saved entity. */
  request(route: string, options?: { entity?: Ref; body?: unknown }): Promise<Reply>;
}

const KEYS =
  'component url routes transactions headers timeoutMs lacks errorOf items nextPage danglingLinks repeatableDeletes'.split(
    ' ',
  );
const KEPT_WRITES = 20;

/** Creates a driver for a REST service. Invalid options throw a `CaseError` at the caller's line. */
export function httpDriver<D>(model: Model<D>, options: NoInfer<HttpOptions<D>>): HttpDriver {
  const writes: string[] = [];
  const onWrite = ({ method, url, status }: Reply, body: unknown, ifMatch: string | undefined): void => {
    const lock = ifMatch === undefined ? '' : ` If-Match: ${ifMatch}`;
    const sent = body === undefined ? '' : ` ${firstLine(JSON.stringify(body), 1000)}`;
    if (writes.push(`${method} ${url.pathname}${url.search}${lock}${sent} → ${status}`) > KEPT_WRITES) writes.shift();
  };
  const service = { ...atCallSite(callerSite(), () => serviceOf(model, options as HttpOptions)), onWrite };
  const driver = storeDriver(model, httpStore(service));
  return {
    ...driver,
    writes: () => [...writes],
    async request(text, given = {}) {
      checkKeys(given, ['entity', 'body'], 'The request');
      const { entity, body } = given;
      const placeholder = entity === undefined ? undefined : text.includes('{key}') ? 'key' : 'id';
      const route = routeOf(text, 'The request', placeholder);
      return callRoute(service, route, entity === undefined ? undefined : driver.idOf(entity), body);
    },
  };
}

function serviceOf(model: AnyModel, options: HttpOptions): Omit<HttpService, 'onWrite'> {
  checkModel(model);
  checkKeys(options, KEYS, 'The options');
  const { routes, headers = {}, lacks = [], errorOf, items, nextPage, danglingLinks, repeatableDeletes } = options;
  checkKeys(routes, [...model.types.keys()], 'routes');
  checkLacks(lacks, model);
  checkFlags({ danglingLinks, repeatableDeletes });
  checkFunctions({ errorOf, items, nextPage });
  if (!isRecord(headers)) throw new AuthoringError(`headers must be an object, not ${typeof headers}.`);
  for (const [name, value] of Object.entries(headers)) checkHeader(name, value, 'headers');
  const mappings = [...model.types.values()].map((type) => mappingOf(type, ownValue(routes, type.name)));
  return {
    base: baseOf(options),
    mappings: new Map(mappings.map((mapping) => [mapping.type.name, mapping])),
    transactions: options.transactions && transactionsOf(options.transactions),
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    timeoutMs: positiveInt(options.timeoutMs, 10_000, 'timeoutMs'),
    lacks: [...new Set([...lacks, ...mappings.flatMap(lacksOf)])],
    ...{ errorOf, items, nextPage, danglingLinks, repeatableDeletes },
  };
}

function baseOf({ component, url }: HttpOptions): URL {
  if (url === undefined && typeof component !== 'string') {
    throw new AuthoringError('The options need "component", whose URL is then read from <COMPONENT>_URL, or "url".');
  }
  const what = url === undefined ? urlVariableOf(String(component)) : 'url';
  const text = url ?? process.env[what];
  if (!text)
    throw new AuthoringError(`${what} is not set. Set it to the service's URL, such as http://localhost:8080.`);
  if (URL.canParse(text) && /^https?:$/.test(new URL(text).protocol)) return new URL(text);
  throw new AuthoringError(`${what} must be a URL that begins with http:// or https://.`);
}

function transactionsOf(given: NonNullable<HttpOptions['transactions']>): HttpService['transactions'] {
  checkKeys(given, ['begin', 'commit', 'rollback', 'header'], 'transactions');
  checkHeader(given.header, '', 'transactions.header');
  return {
    begin: routeOf(given.begin, 'transactions.begin'),
    commit: routeOf(given.commit, 'transactions.commit', 'id'),
    rollback: routeOf(given.rollback, 'transactions.rollback', 'id'),
    header: given.header,
  };
}

function checkHeader(name: string, value: string, where: string): void {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new AuthoringError(`${where} has ${repr(name)}. A header needs a valid name and a one-line value.`);
  }
}

function lacksOf({ type: { name }, routes, isByKey, version, lock, exactVersion }: ResourceMapping): Lack[] {
  return [
    ...((version ?? lock) === undefined || exactVersion ? [] : [`exact versions of ${name}` as const]),
    ...(routes.update ? [] : [`versions of ${name}` as const]),
    ...(routes.delete ? [] : [`deletes of ${name}` as const]),
    ...(routes.list ? [] : ['counts' as const]),
    ...(isByKey ? [`renames of ${name}` as const] : []),
  ];
}
