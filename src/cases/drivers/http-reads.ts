// Reads entities, their links and lists of them from a service.
import { field } from '../../base/json.js';
import { ifFound } from '../errors.js';
import { memberTypesOf } from '../model.js';
import { isRecord, ownValue, repr } from '../values.js';
import { fieldsOf, idOf, keyOf, propertiesOf, versionOf } from './http-bodies.js';
import { type Reply, requestLine } from './http-client.js';
import { allPages } from './http-pages.js';
import { callRoute, type HttpService, mappingFor, mustSucceed, routeFor } from './http-service.js';
import { type Id, type Member, memberOf, type Row, type TypedId } from './store.js';

/** Requests one entity. It refuses with `not_found` if there is none. */
export const fetchEntity = (service: HttpService, type: string, id: Id): Promise<Reply> =>
  mustSucceed(callRoute(service, routeFor(service, type, 'read'), id), 'not_found');

/** An entity with its links. */
export async function readEntity(service: HttpService, type: string, id: Id): Promise<Row<Member>> {
  const [mapping, reply] = [mappingFor(service, type), await fetchEntity(service, type, id)];
  const fields = fieldsOf(mapping, reply, reply.body);
  keyOf(mapping, reply, fields);
  const links: Record<string, Member[]> = {};
  for (const name of mapping.type.relationships.keys()) links[name] = await readMembers(service, type, id, name, reply);
  return {
    properties: propertiesOf(mapping, fields, mapping.omitted.get(`${id}`)),
    links,
    version: versionOf(mapping, reply),
  };
}

/** The members of a relationship or an inverse. `entity` is the entity itself, if it has been fetched already. */
export async function readMembers(
  service: HttpService,
  type: string,
  id: Id,
  name: string,
  entity?: Reply,
): Promise<Member[]> {
  const mapping = mappingFor(service, type);
  const [all, routes] = [memberTypesOf(mapping.type, name), mapping.related.get(name)];
  const members = (reply: Reply, items: unknown, types: readonly string[]): Member[] =>
    [items ?? []].flat().map((item) => memberOf(all, identify(service, reply, item, types)));
  if (!routes) {
    const reply = entity ?? (await fetchEntity(service, type, id));
    return members(reply, ownValue(fieldsOf(mapping, reply, reply.body), mapping.fieldOf(name)), all);
  }
  const isSingle = mapping.type.relationships.get(name)?.single;
  const found: Member[] = [];
  for (const { route, types } of routes) {
    const request = callRoute(service, route, id);
    const reply = await mustSucceed(isSingle ? ifFound(request) : request);
    if (reply)
      found.push(...members(reply, isSingle ? reply.body : await mustSucceed(allPages(reply, service)), types));
  }
  return found;
}

function identify(service: HttpService, reply: Reply, item: unknown, types: readonly string[]): TypedId {
  const type = types.length === 1 ? types[0] : types.find((one) => one === field(item, 'type'));
  if (type !== undefined) return { type, id: idOf(mappingFor(service, type), reply, item) };
  const remedy = 'Add it with "fromBody", or give "related" a route for each type';
  throw new Error(
    `${requestLine(reply)} gave the member ${repr(item)}, whose "type" is none of ${types.join(', ')}. ${remedy}.`,
  );
}

/** Every entity of a type, with the reply that has the first of them. */
export async function listEntities(service: HttpService, type: string): Promise<[Reply, unknown[]]> {
  const reply = await mustSucceed(callRoute(service, routeFor(service, type, 'list')));
  return [reply, await mustSucceed(allPages(reply, service, mappingFor(service, type).paging))];
}

/** The id of the entity with this key. */
export async function findEntity(service: HttpService, type: string, key: string): Promise<Id | undefined> {
  const mapping = mappingFor(service, type);
  const [reply, items] = (await search(service, type, key)) ?? [];
  if (!reply || !items) return undefined;
  // A search may match loosely, or ignore its parameter.
  const found = items.filter((item) => keyOf(mapping, reply, fieldsOf(mapping, reply, item)) === key);
  if (found.length > 1)
    throw new Error(`${requestLine(reply)} gave ${found.length} ${type} entities with the key ${repr(key)}.`);
  return found.length === 0 ? undefined : idOf(mapping, reply, found[0]);
}

async function search(service: HttpService, type: string, key: string): Promise<[Reply, unknown[]] | undefined> {
  const mapping = mappingFor(service, type);
  const { routes, isByKey, written } = mapping;
  const route = routes.find ?? (isByKey || written ? routes.read : undefined);
  if (!route) return listEntities(service, type);
  const value = written && !isByKey ? written.get(key) : key;
  const reply = value === undefined ? undefined : await ifFound(callRoute(service, route, value));
  if (!reply) return undefined;
  const keyField = mapping.fieldOf(mapping.type.key);
  const isOne = isRecord(reply.body) && ownValue(fieldsOf(mapping, reply, reply.body), keyField) !== undefined;
  return [reply, isOne || route === mapping.routes.read ? [reply.body] : await mustSucceed(allPages(reply, service))];
}
