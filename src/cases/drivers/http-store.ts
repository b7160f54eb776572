import { field } from '../../base/json.js';
import { DriverError, ifFound, refusalCode } from '../errors.js';
import { isRecord, type Json, ownValue, repr } from '../values.js';
import { bodyOf, fieldsOf, idOf, isId, keyOf, propertiesOf } from './http-bodies.js';
import { type HttpClientSettings, type Reply, requestLine, send } from './http-client.js';
import { allPages, type PagingOptions } from './http-pages.js';
import { type HttpRoute, type ResourceMapping, urlOf } from './http-routes.js';
import type { Lack } from './lacks.js';
import type { Id, Row, Store, Writer } from './store.js';

/** The validated options of `httpDriver`. */
export interface HttpService extends HttpClientSettings, PagingOptions {
  readonly base: URL;
  readonly mappings: ReadonlyMap<string, ResourceMapping>;
  readonly transactions?: { begin: HttpRoute; commit: HttpRoute; rollback: HttpRoute; header: string } | undefined;
  readonly lacks: readonly Lack[];
}

/** Requests a route, with `value` for its placeholder. */
export function callRoute(service: HttpService, route: HttpRoute, value?: Id, body?: unknown): Promise<Reply> {
  return send(service, route.method, urlOf(service.base, route, value), body);
}

/** Turns any unlisted refusal into a plain error, so that a wrong route is not taken for a missing entity. */
async function mustSucceed<T>(work: Promise<T>, ...except: string[]): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const refusal = refusalCode(error);
    if (refusal === undefined || except.includes(refusal) || !(error instanceof Error)) throw error;
    throw new Error(`${error.message} Check the route.`);
  }
}

/** Implements `Store` with requests to a service's routes. */
export function httpStore(service: HttpService): Store {
  const { mappings, transactions } = service;

  function mappingFor(type: string): ResourceMapping {
    const mapping = mappings.get(type);
    if (!mapping)
      throw new Error(`The driver's model has no type ${repr(type)}. Give the case and the driver the same model.`);
    return mapping;
  }

  function routeFor(type: string, operation: keyof ResourceMapping['routes']): HttpRoute {
    const route = mappingFor(type).routes[operation];
    if (!route) throw new Error(`This needs routes.${type}.${operation}, and the service has none.`);
    return route;
  }

  const list = (type: string, within = service) => mustSucceed(callRoute(within, routeFor(type, 'list')));
  const pagesFrom = (first: Reply): Promise<unknown[]> => mustSucceed(allPages(first, service));

  async function members(type: string, id: Id, name: string, to: string, entity?: Reply): Promise<Id[]> {
    const mapping = mappingFor(type);
    const route = mapping.related.get(name);
    const reply = route
      ? await mustSucceed(callRoute(service, route, id))
      : (entity ?? (await callRoute(service, routeFor(type, 'read'), id)));
    const isSingle = mapping.type.relationships.get(name)?.single;
    const inBody = route ? reply.body : ownValue(fieldsOf(mapping, reply, reply.body), mapping.fieldOf(name));
    const listed = route && !isSingle ? await pagesFrom(reply) : [inBody ?? []].flat();
    return listed.map((member) => idOf(mappingFor(to), reply, member));
  }

  async function find(type: string, key: string, within = service): Promise<Id | undefined> {
    const mapping = mappingFor(type);
    const route = mapping.routes.find ?? (mapping.isByKey ? mapping.routes.read : undefined);
    const reply = await (route ? ifFound(callRoute(within, route, key)) : list(type, within));
    if (!reply) return undefined;
    const keyField = mapping.fieldOf(mapping.type.key);
    const isOne =
      route && isRecord(reply.body) && ownValue(fieldsOf(mapping, reply, reply.body), keyField) !== undefined;
    // A search may match loosely, or ignore its parameter.
    const found = (isOne || route === mapping.routes.read ? [reply.body] : await pagesFrom(reply)).filter(
      (item) => keyOf(mapping, reply, fieldsOf(mapping, reply, item)) === key,
    );
    if (found.length > 1)
      throw new Error(`${requestLine(reply)} gave ${found.length} ${type} entities with the key ${repr(key)}.`);
    return found.length === 0 ? undefined : idOf(mapping, reply, found[0]);
  }

  function writer(within: HttpService): Writer {
    const keyIn = (mapping: ResourceMapping, row: Row): string => String(row.properties[mapping.type.key]);
    return {
      async create(type, row) {
        const mapping = mappingFor(type);
        const key = keyIn(mapping, row);
        // Throws, before anything is saved, for a key that cannot be used in a path.
        if (mapping.isByKey) urlOf(service.base, routeFor(type, 'read'), key);
        const route = routeFor(type, 'create');
        // A search may have missed the entity that a PUT would overwrite, for example if the service ignores case.
        const existing =
          route.method === 'PUT' && (await ifFound(callRoute(service, { ...route, method: 'GET' }, key)));
        if (existing)
          throw new DriverError('duplicate', `${requestLine(existing)} finds an entity, so it was not overwritten.`);
        const reply = await mustSucceed(callRoute(within, route, key, bodyOf(mapping, row)), 'rejected', 'duplicate');
        if (mapping.isByKey) return key;
        const id = isRecord(reply.body) && ownValue(fieldsOf(mapping, reply, reply.body), mapping.idField);
        return isId(id) ? id : ((await find(type, key, within)) ?? idOf(mapping, reply, reply.body));
      },
      async update(type, id, row, before) {
        const mapping = mappingFor(type);
        const route = routeFor(type, 'update');
        const body = bodyOf(mapping, row, route.method === 'PATCH' ? before : undefined);
        await mustSucceed(callRoute(within, route, id, body), 'rejected', 'duplicate');
        return mapping.isByKey ? keyIn(mapping, row) : id;
      },
    };
  }

  async function transaction(work: (writer: Writer) => Promise<void>): Promise<void> {
    if (!transactions) return;
    const { begin, commit, rollback, header } = transactions;
    const reply = await mustSucceed(callRoute(service, begin));
    const id = field(reply.body, 'id');
    if (!isId(id))
      throw new Error(`${requestLine(reply)} answered ${repr(reply.body)}, with no "id" for the transaction.`);
    try {
      await work(writer({ ...service, headers: { ...service.headers, [header]: String(id) } }));
      await mustSucceed(callRoute(service, commit, id), 'rejected', 'duplicate');
    } catch (error) {
      // The transaction may have ended already. The run reads back later whether anything was saved.
      await callRoute(service, rollback, id).catch(() => {});
      throw error;
    }
  }

  return {
    lacks: service.lacks,
    ...writer(service),
    ...(transactions && { transaction }),
    find,
    overwrites: (type) => routeFor(type, 'create').method === 'PUT',
    async read(type, id) {
      const mapping = mappingFor(type);
      const reply = await mustSucceed(callRoute(service, routeFor(type, 'read'), id), 'not_found');
      const fields = fieldsOf(mapping, reply, reply.body);
      keyOf(mapping, reply, fields);
      const links: Record<string, Id[]> = {};
      for (const { name, to } of mapping.type.relationships.values())
        links[name] = await members(type, id, name, to, reply);
      const version = mapping.version === undefined ? undefined : ownValue(fields, mapping.version);
      if (mapping.version !== undefined && version === undefined) {
        throw new Error(
          `${requestLine(reply)} gave a ${type} with no "${mapping.version}". Check routes.${type}.version.`,
        );
      }
      return { properties: propertiesOf(mapping, fields), links, version: version as Json | undefined };
    },
    async delete(type, id) {
      await callRoute(service, routeFor(type, 'delete'), id).catch((error) => {
        // Here a 409 is about links, not keys.
        throw refusalCode(error) === 'duplicate' ? new DriverError('conflict', error.message) : error;
      });
    },
    inverse: (type, id, name) => members(type, id, name, mappingFor(type).type.inverses.get(name)?.from ?? type),
    async count() {
      let total = 0;
      for (const type of mappings.keys()) total += (await pagesFrom(await list(type))).length;
      return total;
    },
  };
}
