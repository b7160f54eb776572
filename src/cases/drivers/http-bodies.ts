import { isRecord, ownValue, type Properties, repr } from '../values.js';
import { type Reply, requestLine } from './http-client.js';
import type { ResourceMapping } from './http-routes.js';
import type { Id, Row } from './store.js';

type Fields = Record<string, unknown>;

/** The request body for a row. With `removedFrom` it is a merge patch, in which a removed property is null. */
export function bodyOf({ type, fieldOf, toBody }: ResourceMapping, row: Row, removedFrom?: Row): unknown {
  const removed = Object.keys(removedFrom?.properties ?? {}).map((name) => [name, null] as const);
  const links = [...type.relationships.values()].map(({ name, single }) => {
    const ids = row.links[name] ?? [];
    return [name, single ? (ids[0] ?? null) : ids] as const;
  });
  const entries = [...removed, ...Object.entries(row.properties), ...links];
  const body = Object.fromEntries(entries.map(([name, value]) => [fieldOf(name), value]));
  return toBody ? toBody(body) : body;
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

/** The value of an entity's key field. A missing one throws. */
export function keyOf(mapping: ResourceMapping, reply: Reply, fields: Fields): unknown {
  const field = mapping.fieldOf(mapping.type.key);
  const key = ownValue(fields, field);
  if (key !== undefined) return key;
  const remedy = `Map it in routes.${mapping.type.name} with "fields" or "fromBody"`;
  throw missingField(mapping, reply, field, fields, remedy);
}

function missingField({ type }: ResourceMapping, reply: Reply, field: string, body: unknown, remedy: string): Error {
  return new Error(`${requestLine(reply)} gave a ${type.name} with no "${field}": ${repr(body)}. ${remedy}.`);
}

/** An entity's properties. Null counts as absent. If the type declares its properties, other fields are ignored. */
export function propertiesOf(mapping: ResourceMapping, fields: Fields): Properties {
  const { type, fieldOf, idField, version, ignore, renamed } = mapping;
  const others = [idField, version, ...ignore, ...[...type.relationships.keys(), ...type.inverses.keys()].map(fieldOf)];
  const rest = Object.keys(fields).filter((field) => !others.includes(field));
  const names = [type.key, ...(type.properties?.keys() ?? rest.map((field) => renamed.get(field) ?? field))];
  const entries = names.map((name) => [name, ownValue(fields, fieldOf(name))] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null)) as Properties;
}
