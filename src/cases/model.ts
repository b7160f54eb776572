import { suggest } from '../base/text/suggest.js';
import { callersSite } from './call-site.js';
import { AuthoringError, at } from './errors.js';
import type {
  Definition,
  Exact,
  PropertyDefinition,
  PropertyType,
  RelationshipDefinition,
  TypeDefinition,
  TypeName,
} from './model-types.js';
import { checkKeys, frozenJson, isRecord, type Json, type Properties, shown } from './values.js';

export interface Relationship extends RelationshipDefinition {
  readonly from: string;
  readonly name: string;
}

export interface EntityType {
  readonly name: string;
  readonly key: string;
  /** Undefined where any property is allowed. */
  readonly properties?: ReadonlyMap<string, PropertyDefinition>;
  readonly relationships: ReadonlyMap<string, Relationship>;
  /** The relationships that point here, by their inverse's name. */
  readonly inverses: ReadonlyMap<string, Relationship>;
}

export interface Model<D = Definition> {
  readonly definition: D;
  readonly types: ReadonlyMap<string, EntityType>;
}

export type AnyModel = Model<unknown>;

const FITS: Record<PropertyType, (value: Json) => boolean> = {
  string: (value) => typeof value === 'string',
  integer: Number.isSafeInteger,
  number: (value) => typeof value === 'number',
  boolean: (value) => typeof value === 'boolean',
  json: () => true,
};

export function defineModel<const D extends Definition<TypeName<D>>>(definition: D & NoInfer<Exact<D>>): Model<D> {
  return at(callersSite(), () => {
    const written = named<TypeDefinition>(definition, 'The model');
    if (written.length === 0)
      throw new AuthoringError('The model has no type. Add one, such as Book: { key: "title" }.');
    const types = new Map(written.map(([name, type]) => [name, readType(name, type)]));
    for (const type of types.values()) {
      for (const relationship of type.relationships.values()) connect(relationship, types);
    }
    return Object.freeze({ definition, types });
  });
}

type OpenType = EntityType & { inverses: Map<string, Relationship> };

function readType(name: string, type: TypeDefinition): OpenType {
  checkKeys(type, ['key', 'properties', 'relationships'], name);
  checkName(type.key, `${name}.key`);
  const properties = type.properties === undefined ? undefined : named(type.properties, `${name}.properties`);
  for (const [property, definition] of properties ?? []) {
    const path = `${name}.properties.${property}`;
    checkSettings(definition, ['type'], ['required'], path);
    if (property === type.key)
      throw new AuthoringError(`${path} is the key, which is always required text. Remove it here.`);
    if (Object.hasOwn(FITS, definition.type)) continue;
    throw new AuthoringError(
      `${path}.type cannot be ${shown(definition.type)}. ${suggest(`${definition.type}`, Object.keys(FITS))}`,
    );
  }
  const relationships = named(type.relationships ?? {}, `${name}.relationships`).map(([relationship, definition]) => {
    const path = `${name}.relationships.${relationship}`;
    checkSettings(definition, ['to', 'inverse'], ['definitional', 'ordered', 'single'], path);
    if (relationship === type.key || properties?.some(([property]) => property === relationship)) {
      throw new AuthoringError(`${path} has the name of a property. Rename one of them.`);
    }
    return [relationship, Object.freeze({ ...definition, from: name, name: relationship })] as const;
  });
  return Object.freeze({
    name,
    key: type.key,
    properties: properties && new Map(properties.map(([property, definition]) => [property, { ...definition }])),
    relationships: new Map(relationships),
    inverses: new Map(),
  });
}

function connect(relationship: Relationship, types: Map<string, OpenType>): void {
  const { from, name, to, inverse } = relationship;
  const path = `${from}.relationships.${name}`;
  const target = types.get(to);
  if (!target) {
    throw new AuthoringError(`${path}.to is ${shown(to)}, which is not a type. ${suggest(`${to}`, [...types.keys()])}`);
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

function named<T>(record: Readonly<Record<string, T>>, path: string): [string, T][] {
  if (!isRecord(record)) throw new AuthoringError(`${path} must be an object of names, not ${shown(record)}.`);
  for (const name of Object.keys(record)) checkName(name, `A name in ${path}`);
  return Object.entries(record);
}

function checkName(name: unknown, what: string): void {
  if (typeof name !== 'string' || name === '' || name === '__proto__') {
    throw new AuthoringError(`${what} cannot be ${shown(name)}. Give a name.`);
  }
}

function checkSettings(settings: object, others: string[], flags: string[], path: string): void {
  checkKeys(settings, [...others, ...flags], path);
  for (const [name, value] of Object.entries(settings)) {
    if (flags.includes(name) && value !== undefined && typeof value !== 'boolean') {
      throw new AuthoringError(`${path}.${name} must be true or false, not ${shown(value)}.`);
    }
  }
}

export function checkModel(model: AnyModel): void {
  if (!(model?.types instanceof Map)) throw new AuthoringError('That is not a model. Make one with defineModel().');
}

export function typeIn(model: AnyModel, name: string): EntityType {
  const type = model.types.get(name);
  if (type) return type;
  throw new AuthoringError(`The model has no type ${shown(name)}. ${suggest(`${name}`, [...model.types.keys()])}`);
}

export function relationshipOf(type: EntityType, name: string): Relationship {
  const relationship = type.relationships.get(name);
  if (relationship) return relationship;
  const forward = type.inverses.get(name);
  if (forward)
    throw new AuthoringError(`"${name}" is a generated inverse. Change ${forward.from}.${forward.name} instead.`);
  const known = [...type.relationships.keys(), ...type.inverses.keys()];
  throw new AuthoringError(
    `${type.name} has no relationship ${shown(name)}. ${suggest(`${name}`, known, 'Or add it to the model.')}`,
  );
}

export function checkKey(type: EntityType, key: unknown): string {
  if (typeof key === 'string' && key !== '' && !/\p{Surrogate}/u.test(key)) return key;
  throw new AuthoringError(
    `A ${type.name} needs its key, "${type.key}", as text that is not empty. It has ${shown(key)}.`,
  );
}

export function checkPropertyName(type: EntityType, name: string): void {
  if (name === type.key) return;
  checkName(name, 'A property');
  if (type.relationships.has(name) || type.inverses.has(name)) {
    throw new AuthoringError(`${type.name}.${name} is a relationship. Use relate() or unrelate().`);
  }
  if (!type.properties || type.properties.has(name)) return;
  const remedy = suggest(name, [type.key, ...type.properties.keys()], 'Or add it to the model.');
  throw new AuthoringError(`${type.name} has no property ${shown(name)}. ${remedy}`);
}

/** A frozen copy of properties that fit the type. One that is undefined counts as left out. */
export function checkProperties(type: EntityType, properties: unknown): Properties {
  if (!isRecord(properties)) throw new AuthoringError(`The properties must be an object, not ${shown(properties)}.`);
  const checked: Record<string, Json> = {};
  for (const [name, given] of Object.entries(properties)) {
    checkPropertyName(type, name);
    if (given === undefined) continue;
    if (given === null) throw new AuthoringError(`${type.name}.${name} cannot be null. Leave it out, or unset() it.`);
    const value = name === type.key ? checkKey(type, given) : frozenJson(given, `${type.name}.${name}`);
    const wanted = type.properties?.get(name)?.type ?? 'json';
    if (!FITS[wanted](value))
      throw new AuthoringError(`${type.name}.${name} must be of type ${wanted}, not ${shown(value)}.`);
    checked[name] = value;
  }
  return Object.freeze(checked);
}
