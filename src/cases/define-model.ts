import { suggest } from '../base/text/suggest.js';
import { callerSite } from './call-site.js';
import { AuthoringError, atCallSite } from './errors.js';
import { checkName, checkProperties, type EntityType, type Model, type Relationship, TYPE_CHECKS } from './model.js';
import {
  DELETE_RULES,
  type Definition,
  type ExactDefinition,
  type PropertyDefinition,
  type RelationshipDefinition,
  type TypeDefinition,
  type TypeName,
} from './model-types.js';
import { compileRules } from './value-rules.js';
import { checkFlags, checkKeys, checkOneOf, isRecord, repr } from './values.js';

type MutableType = EntityType & { inverses: Map<string, Relationship[]> };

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
      for (const relationship of type.relationships.values())
        for (const target of relationship.targets) resolveTarget(relationship, target, types);
    }
    return Object.freeze({ definition, types });
  });
}

function readType(name: string, given: TypeDefinition): MutableType {
  checkSettings(given, ['key', 'properties', 'relationships'], ['closed'], name);
  const { key, closed = false } = given;
  checkName(key, `${name}.key`);
  const listed = given.properties === undefined ? undefined : namedEntries(given.properties, `${name}.properties`);
  if (closed && !listed) throw new AuthoringError(`${name} is closed, so it needs "properties". List them.`);
  const rules = (listed ?? []).flatMap(([property, definition]) => {
    const path = `${name}.properties.${property}`;
    checkProperty(definition, property === key, path);
    return definition.rules === undefined
      ? []
      : [[property, compileRules(definition.type, definition.rules, `${path}.rules`)] as const];
  });
  const relationships = namedEntries(given.relationships ?? {}, `${name}.relationships`).map(([link, definition]) => {
    if (link === key || listed?.some(([property]) => property === link))
      throw new AuthoringError(`${name}.relationships.${link} has the name of a property. Rename one of them.`);
    return [link, readRelationship(name, link, definition)] as const;
  });
  const properties = listed?.flatMap(([property, one]) => (property === key ? [] : [[property, { ...one }] as const]));
  const type: MutableType = {
    ...{ name, key, closed, defaults: {}, rules: new Map(rules) },
    isKeyRequired: listed?.find(([property]) => property === key)?.[1].required,
    ...{ properties: properties && new Map(properties), relationships: new Map(relationships), inverses: new Map() },
  };
  const defaults = (properties ?? []).map(([property, definition]) => [property, definition.default]);
  return Object.freeze({ ...type, defaults: checkProperties(type, Object.fromEntries(defaults)) });
}

function checkProperty(definition: PropertyDefinition, isKey: boolean, path: string): void {
  checkSettings(definition, ['type', 'default', 'rules'], ['required'], path);
  if (isKey && !(definition.type === 'string' && definition.rules && definition.default === undefined))
    throw new AuthoringError(`${path} is the key, which is always required text. List it only to give it rules.`);
  checkOneOf(definition.type, Object.keys(TYPE_CHECKS), `${path}.type cannot be`);
  if (definition.required && definition.default !== undefined)
    throw new AuthoringError(`${path} has a default, so it is never missing. Remove "required".`);
}

function readRelationship(from: string, name: string, definition: RelationshipDefinition): Relationship {
  const path = `${from}.relationships.${name}`;
  checkSettings(definition, ['to', 'inverse', 'onDelete'], ['definitional', 'ordered', 'single', 'required'], path);
  const { to, onDelete = definition.required ? 'restrict' : 'unlink' } = definition;
  checkOneOf(onDelete, DELETE_RULES, `${path}.onDelete cannot be`);
  const targets = [...new Set([to].flat())];
  if (targets.length === 0) throw new AuthoringError(`${path}.to is empty. Name a type.`);
  return Object.freeze({ ...definition, from, name, targets, onDelete });
}

function resolveTarget(relationship: Relationship, to: string, types: Map<string, MutableType>): void {
  const { from, name, inverse } = relationship;
  const path = `${from}.relationships.${name}`;
  const target = types.get(to);
  if (!target) {
    throw new AuthoringError(`${path}.to is ${repr(to)}, which is not a type. ${suggest(`${to}`, [...types.keys()])}`);
  }
  if (inverse === undefined) return;
  checkName(inverse, `${path}.inverse`);
  const { key, properties, relationships, inverses } = target;
  const others = inverses.get(inverse) ?? [];
  if (
    key === inverse ||
    properties?.has(inverse) ||
    relationships.has(inverse) ||
    others.some((one) => one.from === from)
  ) {
    throw new AuthoringError(
      `${path}.inverse is "${inverse}", which ${to} already has. ` +
        'An inverse is generated, so declare the relationship on one side only, or choose another name.',
    );
  }
  inverses.set(inverse, [...others, relationship]);
}

function namedEntries<T>(record: Readonly<Record<string, T>>, path: string): [string, T][] {
  if (!isRecord(record)) throw new AuthoringError(`${path} must be an object of names, not ${repr(record)}.`);
  for (const name of Object.keys(record)) checkName(name, `A name in ${path}`);
  return Object.entries(record);
}

function checkSettings(settings: object, others: string[], flags: string[], path: string): void {
  checkKeys(settings, [...others, ...flags], path);
  checkFlags(Object.fromEntries(Object.entries(settings).filter(([name]) => flags.includes(name))), `${path}.`);
}
