import { field } from '../../base/json.js';
import { DriverError, ifFound, refusalIn } from '../errors.js';
import { isRecord, type Json, own, shown } from '../values.js';
import { bodyOf, fieldsOf, idOf, isId, keyOf, propertiesOf } from './http-bodies.js';
import { ask, type ClientSettings, type Reply, requestLine } from './http-client.js';
import { allPages, type Paging } from './http-pages.js';
import { type Mapping, type Route, urlOf } from './http-routes.js';
import type { Lack } from './lacks.js';
import type { Id, Row, Store, Writer } from './store.js';

export interface Service extends ClientSettings, Paging {
  readonly base: URL;
  readonly mappings: ReadonlyMap<string, Mapping>;
  readonly transactions?: { begin: Route; commit: Route; rollback: Route; header: string } | undefined;
  readonly lacks: readonly Lack[];
}

export function call(service: Service, route: Route, value?: Id, body?: unknown): Promise<Reply> {
  return ask(service, route.method, urlOf(service.base, route, value), body);
}

/** For a request that no store may refuse, so that a wrong route is not taken for a missing entity. */
async function surely<T>(work: Promise<T>, ...except: string[]): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const refusal = refusalIn(error);
    if (refusal === undefined || except.includes(refusal) || !(error instanceof Error)) throw error;
    throw new Error(`${error.message} Check the route.`);
  }
}

export function httpStore(service: Service): Store {
  const { mappings, transactions } = service;

  function mappingFor(type: string): Mapping {
    const mapping = mappings.get(type);
    if (!mapping)
      throw new Error(`The driver's model has no type ${shown(type)}. Give the case and the driver the same model.`);
    return mapping;
  }

  function routeFor(type: string, operation: keyof Mapping['routes']): Route {
    const route = mappingFor(type).routes[operation];
    if (!route) throw new Error(`This needs routes.${type}.${operation}, and the service has none.`);
    return route;
  }

  const pagesFrom = (first: Reply): Promise<unknown[]> =>
    surely(allPages(first, service, (url) => ask(service, 'GET', url)));

  async function members(type: string, id: Id, name: string, to: string, entity?: Reply): Promise<Id[]> {
    const mapping = mappingFor(type);
    const route = mapping.related.get(name);
    const reply = route
      ? await surely(call(service, route, id))
      : (entity ?? (await call(service, routeFor(type, 'read'), id)));
    const isSingle = mapping.type.relationships.get(name)?.single;
    const inBody = route ? reply.body : own(fieldsOf(mapping, reply, reply.body), mapping.fieldOf(name));
    const listed = route && !isSingle ? await pagesFrom(reply) : [inBody ?? []].flat();
    return listed.map((member) => idOf(mappingFor(to), reply, member));
  }

  async function find(type: string, key: string, within = service): Promise<Id | undefined> {
    const mapping = mappingFor(type);
    const route = mapping.routes.find ?? (mapping.isByKey ? mapping.routes.read : undefined);
    const reply = route ? await ifFound(call(within, route, key)) : await surely(call(within, routeFor(type, 'list')));
    if (!reply) return undefined;
    const isOne =
      route &&
      isRecord(reply.body) &&
      own(fieldsOf(mapping, reply, reply.body), mapping.fieldOf(mapping.type.key)) !== undefined;
    // A search may match loosely, or ignore its parameter.
    const found = (isOne || route === mapping.routes.read ? [reply.body] : await pagesFrom(reply)).filter(
      (item) => keyOf(mapping, reply, fieldsOf(mapping, reply, item)) === key,
    );
    if (found.length > 1)
      throw new Error(`${requestLine(reply)} gave ${found.length} of ${type} with the key ${shown(key)}.`);
    return found.length === 0 ? undefined : idOf(mapping, reply, found[0]);
  }

  function writer(within: Service): Writer {
    const keyIn = (mapping: Mapping, row: Row): string => String(row.properties[mapping.type.key]);
    return {
      async create(type, row) {
        const mapping = mappingFor(type);
        const key = keyIn(mapping, row);
        // A key that no path can hold is refused before it is saved.
        if (mapping.isByKey) urlOf(service.base, routeFor(type, 'read'), key);
        const route = routeFor(type, 'create');
        // A search may have missed what this would overwrite, as where the service ignores letter case.
        const there = route.method === 'PUT' && (await ifFound(call(service, { ...route, method: 'GET' }, key)));
        if (there)
          throw new DriverError('duplicate', `${requestLine(there)} finds an entity, so it was not overwritten.`);
        const reply = await surely(call(within, route, key, bodyOf(mapping, row)), 'rejected', 'duplicate');
        if (mapping.isByKey) return key;
        const id = isRecord(reply.body) && own(fieldsOf(mapping, reply, reply.body), mapping.idField);
        return isId(id) ? id : ((await find(type, key, within)) ?? idOf(mapping, reply, reply.body));
      },
      async update(type, id, row, before) {
        const mapping = mappingFor(type);
        const route = routeFor(type, 'update');
        const body = bodyOf(mapping, row, route.method === 'PATCH' ? before : undefined);
        await surely(call(within, route, id, body), 'rejected', 'duplicate');
        return mapping.isByKey ? keyIn(mapping, row) : id;
      },
    };
  }

  async function transaction(work: (writer: Writer) => Promise<void>): Promise<void> {
    if (!transactions) return;
    const { begin, commit, rollback, header } = transactions;
    const reply = await surely(call(service, begin));
    const id = field(reply.body, 'id');
    if (!isId(id))
      throw new Error(`${requestLine(reply)} answered ${shown(reply.body)}, with no "id" for the transaction.`);
    try {
      await work(writer({ ...service, headers: { ...service.headers, [header]: String(id) } }));
      await surely(call(service, commit, id), 'rejected', 'duplicate');
    } catch (error) {
      // The service may have ended it already. Whether anything was kept is read back afterwards.
      await call(service, rollback, id).catch(() => {});
      throw error;
    }
  }

  return {
    lacks: service.lacks,
    ...writer(service),
    ...(transactions && { transaction }),
    find: (type, key) => find(type, key),
    overwrites: (type) => routeFor(type, 'create').method === 'PUT',
    async read(type, id) {
      const mapping = mappingFor(type);
      const reply = await surely(call(service, routeFor(type, 'read'), id), 'not_found');
      const fields = fieldsOf(mapping, reply, reply.body);
      keyOf(mapping, reply, fields);
      const links: Record<string, Id[]> = {};
      for (const { name, to } of mapping.type.relationships.values())
        links[name] = await members(type, id, name, to, reply);
      const version = mapping.version === undefined ? undefined : own(fields, mapping.version);
      if (mapping.version !== undefined && version === undefined) {
        throw new Error(
          `${requestLine(reply)} gave a ${type} with no "${mapping.version}". Check routes.${type}.version.`,
        );
      }
      return { properties: propertiesOf(mapping, fields), links, version: version as Json | undefined };
    },
    async delete(type, id) {
      await call(service, routeFor(type, 'delete'), id).catch((error) => {
        // Here a 409 is about links, not keys.
        throw refusalIn(error) === 'duplicate' ? new DriverError('conflict', error.message) : error;
      });
    },
    inverse: (type, id, name) => members(type, id, name, mappingFor(type).type.inverses.get(name)?.from ?? type),
    async count() {
      let total = 0;
      for (const type of mappings.keys())
        total += (await pagesFrom(await surely(call(service, routeFor(type, 'list'))))).length;
      return total;
    },
  };
}
