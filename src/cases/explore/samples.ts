import { AuthoringError } from '../errors.js';
import { type AnyModel, checkProperties, type EntityType, typeIn } from '../model.js';
import type { PropertyType } from '../model-types.js';
import { isRecord, type Json, ownValue } from '../values.js';

/** The user's values to try instead of the built-in ones, by type and property. */
export type PropertySamples = Readonly<
  Record<string, Readonly<Record<string, readonly Json[] | undefined>> | undefined>
>;

const VALUES: Record<PropertyType, readonly Json[]> = {
  string: ['a', 'b', ' padded ', '', `<i>'é" 日本 🙂`],
  integer: [1, 2, 3, 0, -1],
  number: [1, 2, 0.1, 0, -1.25],
  boolean: [true, false],
  json: ['a', 1, false, [1, 2], { a: [true] }],
};
const KEYS = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k/l ?#%&+é'];

/** Throws unless each list is non-empty and its values fit the model. */
export function checkSamples(samples: PropertySamples, model: AnyModel): void {
  if (!isRecord(samples)) throw new AuthoringError('values must be an object of types.');
  for (const [name, lists] of Object.entries(samples)) {
    const type = typeIn(model, name);
    if (!isRecord(lists)) throw new AuthoringError(`values.${name} must be an object of properties.`);
    for (const [property, list] of Object.entries(lists)) {
      if (!Array.isArray(list) || list.length === 0)
        throw new AuthoringError(`values.${name}.${property} must list some values.`);
      for (const value of list) checkProperties(type, { [property]: value });
    }
  }
}

/** The keys to try for a type: the user's, or else the built-in ones. */
export function keysOf(type: EntityType, samples: PropertySamples): readonly string[] {
  return (
    (ownValue(ownValue(samples, type.name), type.key) as string[] | undefined) ??
    KEYS.map((key) => `${type.name}-${key}`)
  );
}

/** The values to try for each property but the key. A type that allows any property gets a `note`. */
export function valuesOf(type: EntityType, samples: PropertySamples): Map<string, readonly Json[]> {
  const given = Object.entries(ownValue(samples, type.name) ?? {}).filter(([name]) => name !== type.key);
  const isTaken = type.key === 'note' || type.relationships.has('note') || type.inverses.has('note');
  const declared =
    type.properties ?? new Map(given.length > 0 || isTaken ? [] : [['note', { type: 'string' as const }]]);
  const builtIn = [...declared].map(([name, definition]) => [name, VALUES[definition.type]] as const);
  return new Map([...builtIn, ...(given as [string, Json[]][])]);
}
