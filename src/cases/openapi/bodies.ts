// The shapes in which a collection's entities are sent and read.
import { listAt } from '../../base/json.js';
import type { Resource } from '../drivers/http-routes.js';
import { isRecord, type Json, ownValue } from '../values.js';
import type { DistinctTexts } from './distinct-texts.js';
import type { ApiDocument, ApiSchema } from './document.js';

/** An entity's fields in one request or response. */
export interface BodyShape {
  /** The field, such as `data`, that holds them if they are wrapped. */
  readonly envelope: string | undefined;
  readonly fields: ReadonlyMap<string, ApiSchema>;
  readonly required: readonly unknown[];
  readonly isClosed: boolean;
}

/** The shapes of one collection. */
export interface BodyShapes {
  readonly create: BodyShape;
  readonly update: BodyShape | undefined;
  readonly read: BodyShape;
}

/** What the bodies of one type need beyond the model's content. */
export interface BodyRules {
  readonly shapes: BodyShapes;
  readonly idField: string;
  readonly isPatch: boolean;
  readonly fillers: Readonly<Record<string, Json>>;
  readonly texts: DistinctTexts;
}

/** Whether each write takes null for a field. */
export const isNullable = ({ create, update = create }: BodyShapes, name: string): boolean =>
  [create, update].every(({ fields }) => fields.get(name)?.nullable === true);

/** A request's shape leaves out what is `readOnly`, and a response's what is `writeOnly`. */
export function bodyShapeOf(document: ApiDocument, given: unknown, unless: 'readOnly' | 'writeOnly'): BodyShape {
  const outer = document.schema(given);
  const all = document.propertiesOf(outer);
  const [name, inner] = (all.size === 1 ? [...all] : [...all].filter(([one]) => one === 'data'))[0] ?? [];
  const isWrapped =
    inner?.properties !== undefined && (all.size === 1 || ![...all.keys()].some((one) => /^_?(id|name)$/.test(one)));
  const schema = isWrapped ? inner : outer;
  const fields = new Map([...document.propertiesOf(schema)].filter(([, one]) => one[unless] !== true));
  const required = listAt(schema, 'required').filter((one) => fields.has(`${one}`));
  return { envelope: isWrapped ? name : undefined, fields, required, isClosed: schema.additionalProperties === false };
}

/** The functions that take the driver's bodies to the document's shapes, and back. */
export function bodyConverters({
  shapes,
  idField,
  isPatch,
  fillers,
  texts,
}: BodyRules): Pick<Resource, 'toBody' | 'fromBody'> {
  const dates = [...shapes.read.fields].flatMap(([name, { format }]) => (format === 'date-time' ? name : []));
  return {
    toBody(body, id) {
      const { envelope, fields, required } = (id === undefined ? undefined : shapes.update) ?? shapes.create;
      const mayBeNull = (name: string): boolean => fields.get(name)?.nullable === true || (isPatch && id !== undefined);
      // A field that only a creation takes is left out of an update. One that neither takes is there to be refused.
      const isSent = ([name, value]: [string, unknown]): boolean =>
        (fields.has(name) || !shapes.create.fields.has(name)) && (value !== null || mayBeNull(name));
      const own = id !== undefined && required.includes(idField) ? { [idField]: id } : {};
      const sent = Object.fromEntries(Object.entries(texts.toSent({ ...fillers, ...own, ...body })).filter(isSent));
      return envelope === undefined ? sent : { [envelope]: sent };
    },
    fromBody(body) {
      const { envelope } = shapes.read;
      const inner = envelope === undefined ? undefined : ownValue(body, envelope);
      const fields = texts.fromRead(isRecord(inner) ? inner : body);
      // A service may write the same instant in another way.
      for (const name of dates) {
        const value = ownValue(fields, name);
        const time =
          typeof value === 'string' ? Date.parse(/(Z|[+-]\d\d:?\d\d)$/i.test(value) ? value : `${value}Z`) : Number.NaN;
        if (!Number.isNaN(time)) fields[name] = new Date(time).toISOString();
      }
      return fields;
    },
  };
}
