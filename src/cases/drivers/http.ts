import { validateHeaderName, validateHeaderValue } from 'node:http';
import { urlVariableOf } from '../../base/url-variable.js';
import { callersSite } from '../call-site.js';
import { AuthoringError, at } from '../errors.js';
import { type AnyModel, checkModel, type Model } from '../model.js';
import type { ChangesOf, Definition, TraversalName, TypeName } from '../model-types.js';
import { checkFunctions, checkKeys, isRecord, own, positive, shown } from '../values.js';
import type { Ref } from './driver.js';
import type { Reply } from './http-client.js';
import type { Paging } from './http-pages.js';
import { type Mapping, mappingOf, type Resource, routeOf } from './http-routes.js';
import { call, httpStore, type Service } from './http-store.js';
import { checkLacks, type Lack } from './lacks.js';
import { type StoreDriver, storeDriver } from './store-driver.js';

export interface HttpOptions<D = Definition> extends Paging {
  /** `order-api` reads the service's URL from `ORDER_API_URL`. */
  component?: string;
  /** The URL itself, in place of that. */
  url?: string;
  routes: { [T in TypeName<D>]: string | Resource<TraversalName<D, T>, keyof ChangesOf<D, T> & string> };
  /** Where the service has them. `begin` answers `{ id }`, which each write then carries in `header`. */
  transactions?: { begin: string; commit: string; rollback: string; header: string };
  headers?: Record<string, string>;
  /** For each request. The default is 10,000. */
  timeoutMs?: number;
  /** Besides what the routes show. */
  lacks?: readonly Lack<TypeName<D>>[];
  /** Names the error that a reply stands for, where its status does not. */
  errorOf?(reply: Reply): string | undefined;
}

export interface HttpDriver extends StoreDriver {
  /** For a step of your own: any other route, with `{id}` or `{key}` standing for a saved entity. */
  request(route: string, options?: { entity?: Ref; body?: unknown }): Promise<Reply>;
}

const KEYS = 'component url routes transactions headers timeoutMs lacks errorOf items nextPage'.split(' ');

export function httpDriver<D>(model: Model<D>, options: NoInfer<HttpOptions<D>>): HttpDriver {
  const service = at(callersSite(), () => serviceOf(model, options as HttpOptions));
  const driver = storeDriver(model, httpStore(service));
  return {
    ...driver,
    async request(text, given = {}) {
      checkKeys(given, ['entity', 'body'], 'The request');
      const { entity, body } = given;
      const placeholder = entity === undefined ? undefined : text.includes('{key}') ? 'key' : 'id';
      const route = routeOf(text, 'The request', placeholder);
      return call(service, route, entity === undefined ? undefined : driver.idOf(entity), body);
    },
  };
}

function serviceOf(model: AnyModel, options: HttpOptions): Service {
  checkModel(model);
  checkKeys(options, KEYS, 'The options');
  const { routes, headers = {}, lacks = [], errorOf, items, nextPage } = options;
  checkKeys(routes, [...model.types.keys()], 'routes');
  checkLacks(lacks, model);
  checkFunctions({ errorOf, items, nextPage });
  if (!isRecord(headers)) throw new AuthoringError(`headers must be an object, not ${typeof headers}.`);
  for (const [name, value] of Object.entries(headers)) checkHeader(name, value, 'headers');
  const mappings = [...model.types.values()].map((type) => mappingOf(type, own(routes, type.name)));
  return {
    base: baseOf(options),
    mappings: new Map(mappings.map((mapping) => [mapping.type.name, mapping])),
    transactions: options.transactions && transactionsOf(options.transactions),
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    timeoutMs: positive(options.timeoutMs, 10_000, 'timeoutMs'),
    lacks: [...new Set([...lacks, ...mappings.flatMap(lacksOf)])],
    errorOf,
    items,
    nextPage,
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

function transactionsOf(written: NonNullable<HttpOptions['transactions']>): Service['transactions'] {
  checkKeys(written, ['begin', 'commit', 'rollback', 'header'], 'transactions');
  checkHeader(written.header, '', 'transactions.header');
  return {
    begin: routeOf(written.begin, 'transactions.begin'),
    commit: routeOf(written.commit, 'transactions.commit', 'id'),
    rollback: routeOf(written.rollback, 'transactions.rollback', 'id'),
    header: written.header,
  };
}

function checkHeader(name: string, value: string, where: string): void {
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new AuthoringError(
      `${where} has ${shown(name)}, which is not a header's name, or whose value is not one line of text.`,
    );
  }
}

function lacksOf({ type: { name }, routes, isByKey }: Mapping): Lack[] {
  return [
    ...(routes.update ? [] : [`versions of ${name}` as const]),
    ...(routes.delete ? [] : [`deletes of ${name}` as const]),
    ...(routes.list ? [] : ['counts' as const]),
    ...(isByKey ? [`renames of ${name}` as const] : []),
  ];
}
