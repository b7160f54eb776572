import { isRecord, type Json, own, shown } from '../values.js';
import { type Reply, requestLine } from './http-client.js';
import type { Mapping } from './http-routes.js';
import type { Id, Row } from './store.js';

export type Fields = Record<string, unknown>;

/** `removedFrom` makes it a merge patch, in which a property that went is null. */
export function bodyOf({ type, fieldOf, toBody }: Mapping, row: Row, removedFrom?: Row): unknown {
  const removed = Object.keys(removedFrom?.properties ?? {}).map((name) => [name, null] as const);
  const links = [...type.relationships.values()].map(({ name, single }) => {
    const ids = row.links[name] ?? [];
    return [name, single ? (ids[0] ?? null) : ids] as const;
  });
  const entries = [...removed, ...Object.entries(row.properties), ...links];
  const body = Object.fromEntries(entries.map(([name, value]) => [fieldOf(name), value]));
  return toBody ? toBody(body) : body;
}

export function fieldsOf({ type, fromBody }: Mapping, reply: Reply, body: unknown): Fields {
  const fields = isRecord(body) && fromBody ? (fromBody(body) ?? body) : body;
  if (isRecord(fields)) return fields;
  throw new Error(`${requestLine(reply)} answered ${shown(body)}, which is not a ${type.name}.`);
}

export const isId = (value: unknown): value is Id => typeof value === 'string' || Number.isSafeInteger(value);

/** From an id, or from an entity's body. */
export function idOf(mapping: Mapping, reply: Reply, member: unknown): Id {
  const id = isRecord(member) ? own(fieldsOf(mapping, reply, member), mapping.idField) : member;
  if (isId(id)) return id;
  const remedy =
    typeof id === 'number'
      ? 'An id must be text, or a whole number below 2^53'
      : `Name its field in routes.${mapping.type.name}.id`;
  throw new Error(
    `${requestLine(reply)} gave a ${mapping.type.name} with no "${mapping.idField}": ${shown(member)}. ${remedy}.`,
  );
}

export function keyOf({ type, fieldOf }: Mapping, reply: Reply, fields: Fields): unknown {
  const key = own(fields, fieldOf(type.key));
  if (key !== undefined) return key;
  const remedy = `Map it in routes.${type.name} with "fields" or "fromBody"`;
  throw new Error(
    `${requestLine(reply)} gave a ${type.name} with no "${fieldOf(type.key)}": ${shown(fields)}. ${remedy}.`,
  );
}

/** Null counts as absent. Fields that the model does not declare are left out, where it declares any. */
export function propertiesOf(mapping: Mapping, fields: Fields): Record<string, Json> {
  const { type, fieldOf, idField, version, ignore, renamed } = mapping;
  const others = [idField, version, ...ignore, ...[...type.relationships.keys(), ...type.inverses.keys()].map(fieldOf)];
  const rest = Object.keys(fields).filter((field) => !others.includes(field));
  const names = [type.key, ...(type.properties?.keys() ?? rest.map((field) => renamed.get(field) ?? field))];
  const entries = names.map((name) => [name, own(fields, fieldOf(name))] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null)) as Record<
    string,
    Json
  >;
}
