import { AuthoringError } from '../errors.js';
import { type AnyModel, checkProperties, type EntityType, typeIn } from '../model.js';
import type { PropertyType } from '../model-types.js';
import type { ValueRules } from '../value-rules.js';
import { isRecord, type Json, ownValue, type Properties } from '../values.js';
import { invalidValues, validKey, validValues } from './rule-samples.js';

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

/** Throws unless each list is non-empty and its values fit the model, and each property has values to try. */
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
  for (const type of model.types.values())
    for (const [property, list] of [[type.key, keysOf(type, samples)] as const, ...valuesOf(type, samples)])
      if (list.length === 0)
        throw new AuthoringError(
          `No built-in value keeps the rules of ${type.name}.${property}. List some under values.`,
        );
}

/**
 * The keys to try for a type, simplest first: the user's, or else the built-in ones. With a `tag`, each built-in key has
 * another at its place, which no other case has used. A key for which the rules allow no such other is left as it is.
 */
export function keysOf(type: EntityType, samples: PropertySamples, tag = ''): readonly string[] {
  const given = ownValue(ownValue(samples, type.name), type.key) as string[] | undefined;
  if (given) return given;
  const rules = type.rules.get(type.key);
  if (!rules) return KEYS.map((name) => `${type.name}${tag}-${name}`);
  const keysWith = (mark: string): (string | undefined)[] =>
    KEYS.map((name) => validKey(rules, `${type.name}${mark}-${name}`, `${name.charAt(0)}${mark}`));
  const plain = plainKeys.get(rules) ?? keysWith('');
  plainKeys.set(rules, plain);
  const tagged = tag === '' ? plain : keysWith(tag);
  return plain.flatMap((key, at) => (key === undefined || plain.indexOf(key) < at ? [] : (tagged[at] ?? key)));
}

const plainKeys = new WeakMap<ValueRules, (string | undefined)[]>();
const builtIn = new WeakMap<ValueRules, readonly Json[]>();

/** The built-in values of a property, simplest first. It has none if its rules are too narrow. */
export function builtInValues(type: PropertyType, rules?: ValueRules): readonly Json[] {
  if (!rules) return VALUES[type];
  const values = builtIn.get(rules) ?? validValues(rules, VALUES[type]);
  builtIn.set(rules, values);
  return values;
}

/** The values to try for each property but the key. A type that allows any property gets a `note`. */
export function valuesOf(type: EntityType, samples: PropertySamples): Map<string, readonly Json[]> {
  const given = Object.entries(ownValue(samples, type.name) ?? {}).filter(([name]) => name !== type.key);
  const isTaken = type.key === 'note' || type.relationships.has('note') || type.inverses.has('note');
  const declared =
    type.properties ?? new Map(given.length > 0 || isTaken ? [] : [['note', { type: 'string' as const }]]);
  const usual = [...declared].map(
    ([name, definition]) => [name, builtInValues(definition.type, type.rules.get(name))] as const,
  );
  return new Map([...usual, ...(given as [string, Json[]][])]);
}

/** Each is one property with a value that the store must refuse. */
export function invalidSamples(type: EntityType): Properties[] {
  const values = [...type.rules].flatMap(([name, rules]) => invalidValues(rules).map((value) => ({ [name]: value })));
  return type.closed ? [...values, { undeclaredProperty: 'a' }] : values;
}
