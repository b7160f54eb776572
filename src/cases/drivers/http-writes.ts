// Creates, updates and deletes entities on a service, with their links and the versions that their locks need.
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../base/errors.js';
import { DriverError, ifFound, refusalCode } from '../errors.js';
import { isRecord, type Json, ownValue } from '../values.js';
import { bodyOf, fieldsOf, idOf, isId, versionOf } from './http-bodies.js';
import { type Reply, requestLine } from './http-client.js';
import { fetchEntity, findEntity } from './http-reads.js';
import { type HttpRoute, type ResourceMapping, urlOf } from './http-routes.js';
import { callRoute, type HttpService, mappingFor, mustSucceed, routeFor, withHeader } from './http-service.js';
import { type Id, type Member, memberKey, type Row, typedIdOf, type Writer } from './store.js';

const keyIn = ({ type }: ResourceMapping, row: Row<Member>): string => String(row.properties[type.key]);
const hasVersion = (route?: HttpRoute): boolean => route?.template.includes('{version}') ?? false;

/** Whether an update of this type names the version that it replaces. */
export const isLocked = ({ lock, routes }: ResourceMapping): boolean => lock !== undefined || hasVersion(routes.update);

/** Writes with the service's headers, which may name a transaction. */
export function httpWriter(service: HttpService): Writer<Member> {
  return {
    async create(type, row, onLinkRefused) {
      const mapping = mappingFor(service, type);
      const id = await create(service, mapping, row);
      rememberWrite(mapping, row, id);
      await writeLinks(service, type, id, [{}, row.links], onLinkRefused);
      return id;
    },
    async update(type, id, row, before, onLinkRefused) {
      const mapping = mappingFor(service, type);
      const isSameBody = isDeepStrictEqual(bodyOf(mapping, row, { id }), bodyOf(mapping, before, { id }));
      const needsOnlyLinks = isSameBody && mapping.links.size > 0 && !isDeepStrictEqual(row.links, before.links);
      const newId = needsOnlyLinks ? id : await update(service, mapping, id, row, before);
      rememberWrite(mapping, row, newId);
      await writeLinks(service, type, newId, [before.links, row.links], onLinkRefused);
      return newId;
    },
  };
}

function rememberWrite(mapping: ResourceMapping, row: Row<Member>, id: Id): void {
  mapping.written?.set(keyIn(mapping, row), id);
  mapping.omitted.set(
    `${id}`,
    mapping.filled.filter((name) => !Object.hasOwn(row.properties, name)),
  );
}

/** Resolves to the id that the entity has afterwards. One that the service makes from the content, such as a slug, may change. */
async function update(
  service: HttpService,
  mapping: ResourceMapping,
  id: Id,
  row: Row<Member>,
  before: Row<Member>,
): Promise<Id> {
  const { name: type } = mapping.type;
  const route = routeFor(service, type, 'update');
  const version = isLocked(mapping)
    ? (before.version ?? versionOf(mapping, await fetchEntity(service, type, id)))
    : undefined;
  const body = bodyOf(mapping, row, { id, version, patched: route.method === 'PATCH' ? before : undefined });
  const reply = await mustSucceed(
    callAtVersion(service, mapping, route, id, version, body),
    'rejected',
    'duplicate',
    'conflict',
  );
  if (mapping.isByKey) return keyIn(mapping, row);
  const given = isRecord(reply.body) && ownValue(fieldsOf(mapping, reply, reply.body), mapping.idField);
  return isId(given) && `${given}` !== `${id}` && keyIn(mapping, row) !== keyIn(mapping, before) ? given : id;
}

async function create(service: HttpService, mapping: ResourceMapping, row: Row<Member>): Promise<Id> {
  const [type, key] = [mapping.type.name, keyIn(mapping, row)];
  // Throws, before anything is saved, for a key that cannot be used in a path.
  if (mapping.isByKey) urlOf(service.base, routeFor(service, type, 'read'), key);
  const route = routeFor(service, type, 'create');
  // A search may have missed the entity that a PUT would overwrite, for example if the service ignores case.
  const existing = route.method === 'PUT' && (await ifFound(callRoute(service, { ...route, method: 'GET' }, key)));
  if (existing)
    throw new DriverError('duplicate', `${requestLine(existing)} finds an entity, so it was not overwritten.`);
  const reply = await mustSucceed(callRoute(service, route, key, bodyOf(mapping, row)), 'rejected', 'duplicate');
  if (mapping.isByKey) return key;
  const id = isRecord(reply.body) && ownValue(fieldsOf(mapping, reply, reply.body), mapping.idField);
  return isId(id) ? id : ((await findEntity(service, type, key)) ?? idOf(mapping, reply, reply.body));
}

function callAtVersion(
  service: HttpService,
  mapping: ResourceMapping,
  route: HttpRoute,
  id: Id,
  version?: Json,
  body?: unknown,
): Promise<Reply> {
  const tag = mapping.version === undefined ? `${version}` : `"${version}"`;
  const sender = mapping.lock === 'If-Match' && version !== undefined ? withHeader(service, 'if-match', tag) : service;
  return callRoute(sender, route, id, body, { version: version ?? '' });
}

/** Takes the relationships that have routes of their own from one set of members to another. */
async function writeLinks(
  service: HttpService,
  type: string,
  id: Id,
  [before, after]: Row<Member>['links'][],
  onRefused?: (why: string) => void,
): Promise<void> {
  const mapping = mappingFor(service, type);
  for (const { name, targets, ordered } of mapping.type.relationships.values()) {
    const routes = mapping.links.get(name);
    if (!routes) continue;
    const [old, wanted] = [ownValue(before, name) ?? [], ownValue(after, name) ?? []];
    const [oldKeys, wantedKeys] = [old.map(memberKey), wanted.map(memberKey)];
    const common = oldKeys.filter((key) => wantedKeys.includes(key));
    // A route can only append, so a new order needs all members added again.
    const kept = ordered && common.some((key, at) => key !== wantedKeys[at]) ? [] : common;
    const changed = (members: readonly Member[]) =>
      members.filter((member) => !kept.includes(memberKey(member))).map((member) => typedIdOf(targets, member));
    for (const one of changed(old))
      await mustSucceed(callRoute(service, routes.remove, id, undefined, { target: one.id, type: one.type }));
    for (const one of changed(wanted)) {
      const plain = routes.add.template.includes('{target}')
        ? undefined
        : { [mappingFor(service, one.type).idField]: one.id };
      const request = callRoute(service, routes.add, id, routes.body ? routes.body(one.id, one.type) : plain, {
        target: one.id,
        type: one.type,
      });
      await request.catch((error) =>
        refusalCode(error) && onRefused ? onRefused(messageOf(error)) : Promise.reject(error),
      );
    }
  }
}

/** Deletes an entity, at its present version if the service needs that. */
export async function deleteEntity(service: HttpService, type: string, id: Id): Promise<void> {
  const [mapping, route] = [mappingFor(service, type), routeFor(service, type, 'delete')];
  // One that is gone has no version to send, so the read's refusal stands for the delete's.
  const needsVersion = mapping.lock === 'If-Match' || hasVersion(route);
  const version = needsVersion ? versionOf(mapping, await fetchEntity(service, type, id)) : undefined;
  await callAtVersion(service, mapping, route, id, version).catch((error) => {
    // Here a refusal is about links, not keys or content.
    throw ['duplicate', 'rejected'].includes(refusalCode(error) ?? '')
      ? new DriverError('conflict', error.message)
      : error;
  });
}
