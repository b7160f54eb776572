import { suggest } from '../base/text/suggest.js';
import { callerSite } from './call-site.js';
import { AuthoringError, atCallSite } from './errors.js';
import type {
  Definition,
  ExactDefinition,
  PropertyDefinition,
  PropertyType,
  RelationshipDefinition,
  TypeDefinition,
  TypeName,
} from './model-types.js';
import { checkKeys, checkOneOf, frozenJson, isRecord, type Json, type Properties, repr } from './values.js';

/** A validated relationship, with its name and the type that declares it. */
export interface Relationship extends RelationshipDefinition {
  readonly from: string;
  readonly name: string;
}

/** A validated entity type. */
export interface EntityType {
  readonly name: string;
  readonly key: string;
  /** Undefined if any property is allowed. */
  readonly properties?: ReadonlyMap<string, PropertyDefinition>;
  readonly relationships: ReadonlyMap<string, Relationship>;
  /** The relationships that point at this type, by the name of their inverse. */
  readonly inverses: ReadonlyMap<string, Relationship>;
}

/** A validated model, from `defineModel`. */
export interface Model<D = Definition> {
  readonly definition: D;
  readonly types: ReadonlyMap<string, EntityType>;
}

/** A model, for code that does not need its static types. */
export type AnyModel = Model<unknown>;

const TYPE_CHECKS: Record<PropertyType, (value: Json) => boolean> = {
  string: (value) => typeof value === 'string',
  integer: Number.isSafeInteger,
  number: (value) => typeof value === 'number',
  boolean: (value) => typeof value === 'boolean',
  json: () => true,
};

/** Validates the entity types of a store. A mistake throws a `CaseError` at the caller's line. */
export function defineModel<const D extends Definition<TypeName<D>>>(
  definition: D & NoInfer<ExactDefinition<D>>,
): Model<D> {
  return atCallSite(callerSite(), () => {
    const entries = namedEntries<TypeDefinition>(definition, 'The model');
    if (entries.length === 0)
      throw new AuthoringError('The model has no type. Add one, such as Book: { key: "title" }.');
    const types = new Map(entries.map(([name, type]) => [name, readType(name, type)]));
    for (const type of types.values()) {
      for (const relationship of type.relationships.values()) resolveTarget(relationship, types);
    }
    return Object.freeze({ definition, types });
  });
}

type MutableType = EntityType & { inverses: Map<string, Relationship> };

function readType(name: string, type: TypeDefinition): MutableType {
  checkKeys(type, ['key', 'properties', 'relationships'], name);
  checkName(type.key, `${name}.key`);
  const properties = type.properties === undefined ? undefined : namedEntries(type.properties, `${name}.properties`);
  for (const [property, definition] of properties ?? []) {
    const path = `${name}.properties.${property}`;
    checkSettings(definition, ['type'], ['required'], path);
    if (property === type.key)
      throw new AuthoringError(`${path} is the key, which is always required text. Remove it here.`);
    checkOneOf(definition.type, Object.keys(TYPE_CHECKS), `${path}.type cannot be`);
  }
  const relationships = namedEntries(type.relationships ?? {}, `${name}.relationships`).map(
    ([relationship, definition]) => {
      const path = `${name}.relationships.${relationship}`;
      checkSettings(definition, ['to', 'inverse'], ['definitional', 'ordered', 'single'], path);
      if (relationship === type.key || properties?.some(([property]) => property === relationship)) {
        throw new AuthoringError(`${path} has the name of a property. Rename one of them.`);
      }
      return [relationship, Object.freeze({ ...definition, from: name, name: relationship })] as const;
    },
  );
  return Object.freeze({
    name,
    key: type.key,
    properties: properties && new Map(properties.map(([property, definition]) => [property, { ...definition }])),
    relationships: new Map(relationships),
    inverses: new Map(),
  });
}

function resolveTarget(relationship: Relationship, types: Map<string, MutableType>): void {
  const { from, name, to, inverse } = relationship;
  const path = `${from}.relationships.${name}`;
  const target = types.get(to);
  if (!target) {
    throw new AuthoringError(`${path}.to is ${repr(to)}, which is not a type. ${suggest(`${to}`, [...types.keys()])}`);
  }
  if (inverse === undefined) return;
  checkName(inverse, `${path}.inverse`);
  const { key, properties, relationships, inverses } = target;
  if (key === inverse || properties?.has(inverse) || relationships.has(inverse) || inverses.has(inverse)) {
    throw new AuthoringError(
      `${path}.inverse is "${inverse}", which ${to} already has. ` +
        'An inverse is generated, so declare the relationship on one side only, or choose another name.',
    );
  }
  inverses.set(inverse, relationship);
}

function namedEntries<T>(record: Readonly<Record<string, T>>, path: string): [string, T][] {
  if (!isRecord(record)) throw new AuthoringError(`${path} must be an object of names, not ${repr(record)}.`);
  for (const name of Object.keys(record)) checkName(name, `A name in ${path}`);
  return Object.entries(record);
}

function checkName(name: unknown, what: string): void {
  if (typeof name !== 'string' || name === '' || name === '__proto__') {
    throw new AuthoringError(`${what} cannot be ${repr(name)}. Give a name.`);
  }
}

function checkSettings(settings: object, others: string[], flags: string[], path: string): void {
  checkKeys(settings, [...others, ...flags], path);
  for (const [name, value] of Object.entries(settings)) {
    if (flags.includes(name) && value !== undefined && typeof value !== 'boolean') {
      throw new AuthoringError(`${path}.${name} must be true or false, not ${repr(value)}.`);
    }
  }
}

/** Throws unless the value came from `defineModel`. */
export function checkModel(model: AnyModel): void {
  if (!(model?.types instanceof Map)) throw new AuthoringError('That is not a model. Make one with defineModel().');
}

/** Looks up an entity type, or throws with a suggestion. */
export function typeIn(model: AnyModel, name: string): EntityType {
  const type = model.types.get(name);
  if (type) return type;
  throw new AuthoringError(`The model has no type ${repr(name)}. ${suggest(`${name}`, [...model.types.keys()])}`);
}

/** Looks up a relationship that can be changed. An inverse or an unknown name throws. */
export function relationshipOf(type: EntityType, name: string): Relationship {
  const relationship = type.relationships.get(name);
  if (relationship) return relationship;
  const forward = type.inverses.get(name);
  if (forward)
    throw new AuthoringError(`"${name}" is a generated inverse. Change ${forward.from}.${forward.name} instead.`);
  const known = [...type.relationships.keys(), ...type.inverses.keys()];
  const remedy = suggest(`${name}`, known, 'Or add it to the model.');
  throw new AuthoringError(`${type.name} has no relationship ${repr(name)}. ${remedy}`);
}

/** Returns the key if it is non-empty, well-formed text, and otherwise throws. */
export function checkKey(type: EntityType, key: unknown): string {
  if (typeof key === 'string' && key !== '' && !/\p{Surrogate}/u.test(key)) return key;
  throw new AuthoringError(`A ${type.name} needs its key, "${type.key}", as non-empty text. It has ${repr(key)}.`);
}

/** Throws unless the type can have a property of this name. */
export function checkPropertyName(type: EntityType, name: string): void {
  if (name === type.key) return;
  checkName(name, 'A property');
  if (type.relationships.has(name) || type.inverses.has(name)) {
    throw new AuthoringError(`${type.name}.${name} is a relationship. Use relate() or unrelate().`);
  }
  if (!type.properties || type.properties.has(name)) return;
  const remedy = suggest(name, [type.key, ...type.properties.keys()], 'Or add it to the model.');
  throw new AuthoringError(`${type.name} has no property ${repr(name)}. ${remedy}`);
}

/** Validates properties against the type, and returns a frozen copy. An undefined value counts as omitted. */
export function checkProperties(type: EntityType, properties: unknown): Properties {
  if (!isRecord(properties)) throw new AuthoringError(`The properties must be an object, not ${repr(properties)}.`);
  const checked: Record<string, Json> = {};
  for (const [name, given] of Object.entries(properties)) {
    checkPropertyName(type, name);
    if (given === undefined) continue;
    if (given === null) throw new AuthoringError(`${type.name}.${name} cannot be null. Leave it out, or unset() it.`);
    const value = name === type.key ? checkKey(type, given) : frozenJson(given, `${type.name}.${name}`);
    const wanted = type.properties?.get(name)?.type ?? 'json';
    if (!TYPE_CHECKS[wanted](value))
      throw new AuthoringError(`${type.name}.${name} must be of type ${wanted}, not ${repr(value)}.`);
    checked[name] = value;
  }
  return Object.freeze(checked);
}
