// A service's settings, and the calls of its routes that reads and writes share.
import { refusalCode } from '../errors.js';
import { repr } from '../values.js';
import { type HttpClientSettings, type Reply, send } from './http-client.js';
import type { PagingOptions } from './http-pages.js';
import { type HttpRoute, type ResourceMapping, urlOf } from './http-routes.js';
import type { Lack } from './lacks.js';
import type { Id, StoreTolerances } from './store.js';

/** The validated options of `httpDriver`. */
export interface HttpService extends HttpClientSettings, PagingOptions, StoreTolerances {
  readonly base: URL;
  readonly mappings: ReadonlyMap<string, ResourceMapping>;
  readonly transactions?: { begin: HttpRoute; commit: HttpRoute; rollback: HttpRoute; header: string } | undefined;
  readonly lacks: readonly Lack[];
}

/** Requests a route, with `value` for its `{id}` or `{key}`, and `named` for its other placeholders. */
export function callRoute(
  service: HttpService,
  route: HttpRoute,
  value?: Id,
  body?: unknown,
  named?: Record<string, unknown>,
): Promise<Reply> {
  return send(service, route.method, urlOf(service.base, route, value, named), body);
}

/** The same service, with one more header on each request. */
export const withHeader = (service: HttpService, name: string, value: string): HttpService => ({
  ...service,
  headers: { ...service.headers, [name]: value },
});

/** Turns any unlisted refusal into a plain error, so that a wrong route is not taken for a missing entity. */
export async function mustSucceed<T>(work: Promise<T>, ...except: string[]): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const refusal = refusalCode(error);
    if (refusal === undefined || except.includes(refusal) || !(error instanceof Error)) throw error;
    throw new Error(`${error.message} Check the route.`);
  }
}

/** The routes and fields of a type. */
export function mappingFor({ mappings }: HttpService, type: string): ResourceMapping {
  const mapping = mappings.get(type);
  if (mapping) return mapping;
  throw new Error(`The driver's model has no type ${repr(type)}. Give the case and the driver the same model.`);
}

/** One route of a type. Throws if the service has none. */
export function routeFor(service: HttpService, type: string, operation: keyof ResourceMapping['routes']): HttpRoute {
  const route = mappingFor(service, type).routes[operation];
  if (!route) throw new Error(`This needs routes.${type}.${operation}, and the service has none.`);
  return route;
}
