import { suggest } from '../base/text/suggest.js';
import { AuthoringError } from './errors.js';
import type { Definition, PropertyDefinition, PropertyType, RelationshipDefinition } from './model-types.js';
import type { ValueRules } from './value-rules.js';
import { frozenJson, isRecord, type Json, type Properties, repr } from './values.js';

/** A validated relationship, with its name and the type that declares it. */
export interface Relationship extends RelationshipDefinition {
  readonly from: string;
  readonly name: string;
  /** The types in `to`. */
  readonly targets: readonly string[];
  readonly onDelete: NonNullable<RelationshipDefinition['onDelete']>;
}

/** A validated entity type. */
export interface EntityType {
  readonly name: string;
  readonly key: string;
  /** Besides the key. Undefined if any property is allowed. */
  readonly properties?: ReadonlyMap<string, PropertyDefinition>;
  readonly defaults: Properties;
  /** By property, which may be the key. */
  readonly rules: ReadonlyMap<string, ValueRules>;
  /** Whether the store refuses an undeclared property. */
  readonly closed: boolean;
  /** Whether the store refuses an entity with no key, if the model says. */
  readonly isKeyRequired: boolean | undefined;
  readonly relationships: ReadonlyMap<string, Relationship>;
  /** The relationships that point at this type, by the name of their inverse. */
  readonly inverses: ReadonlyMap<string, readonly Relationship[]>;
}

/** A validated model, from `defineModel`. */
export interface Model<D = Definition> {
  readonly definition: D;
  readonly types: ReadonlyMap<string, EntityType>;
}

/** A model, for code that does not need its static types. */
export type AnyModel = Model<unknown>;

/** Whether a value has a declared type. */
export const TYPE_CHECKS: Record<PropertyType, (value: Json) => boolean> = {
  string: (value) => typeof value === 'string',
  integer: Number.isSafeInteger,
  number: (value) => typeof value === 'number',
  boolean: (value) => typeof value === 'boolean',
  json: () => true,
};

/** Throws unless the value can name a type, a property or a relationship. */
export function checkName(name: unknown, what: string): void {
  if (typeof name !== 'string' || name === '' || name === '__proto__') {
    throw new AuthoringError(`${what} cannot be ${repr(name)}. Give a name.`);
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
  const [forward] = type.inverses.get(name) ?? [];
  if (forward)
    throw new AuthoringError(`"${name}" is a generated inverse. Change ${forward.from}.${forward.name} instead.`);
  const known = [...type.relationships.keys(), ...type.inverses.keys()];
  const remedy = suggest(`${name}`, known, 'Or add it to the model.');
  throw new AuthoringError(`${type.name} has no relationship ${repr(name)}. ${remedy}`);
}

/** The types that the members of a relationship or an inverse can have. */
export function memberTypesOf(type: EntityType, name: string): readonly string[] {
  return type.inverses.get(name)?.map(({ from }) => from) ?? relationshipOf(type, name).targets;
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
    const violation = type.rules.get(name)?.violation(value);
    if (violation)
      throw new AuthoringError(
        `${type.name}.${name} ${violation}, and is ${repr(value)}. To test that it is refused, expect { error: "rejected" }.`,
      );
    checked[name] = value;
  }
  return Object.freeze(checked);
}

/** Says why the model rules these properties out, if it does. Those of a new entity must include its key. */
export function whyRuledOut(type: EntityType, properties: Properties, isNew: boolean): string | undefined {
  try {
    checkProperties(type, properties);
    if (isNew) checkKey(type, properties[type.key]);
    return undefined;
  } catch (error) {
    if (error instanceof AuthoringError) return error.message;
    throw error;
  }
}
