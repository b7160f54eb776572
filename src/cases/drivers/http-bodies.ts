import { isRecord, type Json, ownValue, type Properties, repr } from '../values.js';
import { type Reply, requestLine } from './http-client.js';
import type { ResourceMapping } from './http-routes.js';
import type { Id, Member, Row } from './store.js';

type Fields = Record<string, unknown>;

/** What the body of an update depends on, besides the new row. */
export interface UpdateContext {
  readonly id: Id;
  /** Makes it a merge patch, in which a property that is gone from this row is null. */
  readonly patched?: Row<Member> | undefined;
  readonly version?: unknown;
}

/** The request body for a row. It lacks the relationships that have routes of their own. */
export function bodyOf(mapping: ResourceMapping, row: Row<Member>, update?: UpdateContext): unknown {
  const { type, fieldOf, toBody, lock, version } = mapping;
  const removed = Object.keys(update?.patched?.properties ?? {}).map((name) => [name, null] as const);
  const links = [...type.relationships.values()].flatMap(({ name, single }) => {
    const members = row.links[name] ?? [];
    return mapping.links.has(name) ? [] : [[name, single ? (members[0] ?? null) : members] as const];
  });
  const entries = [...removed, ...Object.entries(row.properties), ...links];
  const body: Fields = Object.fromEntries(entries.map(([name, value]) => [fieldOf(name), value]));
  if (update && lock === 'body' && version !== undefined) body[version] = update.version;
  return toBody ? toBody(body, update?.id) : body;
}

/** The fields of one entity in a reply, after `fromBody`. */
export function fieldsOf({ type, fromBody }: ResourceMapping, reply: Reply, body: unknown): Fields {
  const fields = isRecord(body) && fromBody ? (fromBody(body) ?? body) : body;
  if (isRecord(fields)) return fields;
  throw new Error(`${requestLine(reply)} answered ${repr(body)}, which is not a ${type.name}.`);
}

/** Whether a value can be an id: text, or an integer that JSON keeps exact. */
export const isId = (value: unknown): value is Id => typeof value === 'string' || Number.isSafeInteger(value);

/** The id of a member, which the service may give as an id or as an entity's body. */
export function idOf(mapping: ResourceMapping, reply: Reply, member: unknown): Id {
  const id = isRecord(member) ? ownValue(fieldsOf(mapping, reply, member), mapping.idField) : member;
  if (isId(id)) return id;
  const remedy =
    typeof id === 'number'
      ? 'An id must be text, or a whole number below 2^53'
      : `Name its field in routes.${mapping.type.name}.id`;
  throw missingField(mapping, reply, mapping.idField, member, remedy);
}

/** An entity's version: its `version` field, or else its ETag if that is its lock. */
export function versionOf(mapping: ResourceMapping, reply: Reply): Json | undefined {
  const { type, version, lock } = mapping;
  if (version === undefined && lock === undefined) return undefined;
  const value = version === undefined ? reply.headers.etag : ownValue(fieldsOf(mapping, reply, reply.body), version);
  if (value !== undefined) return value as Json;
  throw new Error(
    `${requestLine(reply)} gave a ${type.name} with no "${version ?? 'ETag'}". Check routes.${type.name}.version.`,
  );
}

/** The value of an entity's key field. A missing one throws, unless the store allows that. */
export function keyOf(mapping: ResourceMapping, reply: Reply, fields: Fields): unknown {
  const field = mapping.fieldOf(mapping.type.key);
  const key = ownValue(fields, field);
  if (key !== undefined || mapping.type.isKeyRequired === false) return key;
  const remedy = `Map it in routes.${mapping.type.name} with "fields" or "fromBody"`;
  throw missingField(mapping, reply, field, fields, remedy);
}

function missingField({ type }: ResourceMapping, reply: Reply, field: string, body: unknown, remedy: string): Error {
  return new Error(`${requestLine(reply)} gave a ${type.name} with no "${field}": ${repr(body)}. ${remedy}.`);
}

/** An entity's properties. Null counts as absent. If the type declares its properties, other fields are ignored. */
export function propertiesOf(mapping: ResourceMapping, fields: Fields, omitted: readonly string[] = []): Properties {
  const { type, fieldOf, idField, version, ignore, renamed } = mapping;
  const others = [idField, version, ...ignore, ...[...type.relationships.keys(), ...type.inverses.keys()].map(fieldOf)];
  const rest = Object.keys(fields).filter((field) => !others.includes(field));
  const names = [type.key, ...(type.properties?.keys() ?? rest.map((field) => renamed.get(field) ?? field))];
  const entries = names
    .filter((name) => !omitted.includes(name))
    .map((name) => [name, ownValue(fields, fieldOf(name))] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null)) as Properties;
}
