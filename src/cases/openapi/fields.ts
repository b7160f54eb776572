import { validKey } from '../explore/rule-samples.js';
import type { PropertyDefinition, RelationshipDefinition } from '../model-types.js';
import type { ValueRules } from '../value-rules.js';
import type { Json } from '../values.js';
import { type BodyShapes, isNullable } from './bodies.js';
import { stemOf } from './collections.js';
import type { ApiDocument, ApiSchema } from './document.js';
import { type MappedField, mapField } from './properties.js';

/** A collection cannot be explored, for the reason in the message. */
export class UnmappedError extends Error {}

/** A collection's fields in the terms of the model. */
export interface MappedFields {
  readonly properties: Record<string, PropertyDefinition>;
  readonly relationships: Record<string, RelationshipDefinition & { to: string }>;
  /** Values for the fields that must be sent, if the content has none. */
  readonly fillers: Record<string, Json>;
  /** The optional fields to which the service may give a value of its own. */
  readonly filled: string[];
  /** The rules of each text field, other than the key, that the service may want to be unique. */
  readonly texts: Map<string, ValueRules>;
  /** Why each field that is not tested is not, by its name. */
  readonly leftOut: Map<string, string>;
}

/** The names that a key is likely to have, likeliest first. Those that are most often unique come before the others. */
const KEY_NAMES = ['email', 'username', 'login', 'slug', 'sku', 'isbn', 'code', 'key', 'name', 'title', 'label'];
const LINK_NAME = /^(.+?)(?:[_-]?I[dD]|[_-]id)(s?)$/;

/** Sorts the fields of a creation into properties, links, and those that are left out. */
export class FieldMapper {
  readonly #mapped = new Map<string, MappedField>();
  readonly #relationships: MappedFields['relationships'] = {};
  readonly #fillers: Record<string, Json> = {};
  readonly #leftOut = new Map<string, string>();

  constructor(
    private readonly document: ApiDocument,
    private readonly shapes: BodyShapes,
    private readonly types: readonly string[],
  ) {}

  /** `target` is the type that the user says it links to. */
  add(name: string, schema: ApiSchema, isIdentity: boolean, target?: string): void {
    const { create, read } = this.shapes;
    const required = create.required.includes(name);
    const [, stem = name, plural] = isIdentity ? [] : (LINK_NAME.exec(target ? `${target}Id` : name) ?? []);
    const isList = schema.type === 'array';
    const { type: kind, format } = isList ? this.document.schema(schema.items) : schema;
    const isId =
      kind === 'integer' || format === 'uuid' || (plural !== undefined && /^(string|number)$/.test(`${kind}`));
    const to = isId && !isIdentity ? this.types.find((type) => stemOf(type) === stemOf(stem)) : undefined;
    const field = mapField(this.document, schema);
    const why =
      (plural !== undefined &&
        to === undefined &&
        'it looks like a link, and no type that can be explored has its name') ||
      (!field && 'no value can be made for its schema') ||
      (!read.fields.has(name) && 'it is not read back') ||
      (field?.isOpaque && 'the service may store it in another form');
    if (why && required && (!field || plural !== undefined || to !== undefined))
      throw new UnmappedError(`it requires "${name}", but ${why}`);
    if (why) this.#leaveOut(name, why, field);
    else if (to !== undefined)
      this.#relationships[name] = {
        to,
        single: !isList,
        definitional: true,
        required: required && (!isList || Number(schema.minItems) > 0),
      };
    else if (field) this.#mapped.set(name, field);
  }

  /** Leaves a field out of the tests. With a value, that is always sent. */
  ignore(name: string, value: Json | undefined): void {
    if (value === undefined && this.shapes.create.required.includes(name))
      throw new UnmappedError(`it requires "${name}", which is ignored with no value to send`);
    this.#leftOut.set(name, 'you asked to ignore it');
    if (value !== undefined) this.#fillers[name] = value;
  }

  canBeKey(name: string): boolean {
    const field = this.#mapped.get(name);
    if (field?.definition.type !== 'string' || /^(date|ip)/.test(`${field.rules.schema.format}`)) return false;
    const keys = ['abcdefg', 'bcdefgh', 'cdefghi'].map((word) => validKey(field.rules, `key-${word}`, word));
    return !keys.includes(undefined) && new Set(keys).size === keys.length;
  }

  likeliestKey(): string | undefined {
    const rank = (name: string): number =>
      (KEY_NAMES.indexOf(name.toLowerCase()) + 1 || KEY_NAMES.length + 1) +
      (this.shapes.create.required.includes(name) ? 0 : 100);
    return [...this.#mapped.keys()].filter((name) => this.canBeKey(name)).sort((a, b) => rank(a) - rank(b))[0];
  }

  /** Finds values for what only an update requires, other than the `known` fields. False if one has none. */
  fillUpdate(known: (string | undefined)[]): boolean {
    const { create, update } = this.shapes;
    const own = [...(update?.fields ?? [])].filter(
      ([name]) =>
        update?.required.includes(name) &&
        !create.fields.has(name) &&
        !known.includes(name) &&
        !this.#leftOut.has(name),
    );
    return own.every(([name, schema]) => {
      const field = LINK_NAME.test(name) ? undefined : mapField(this.document, schema);
      this.#leaveOut(
        name,
        field ? 'only an update has it' : 'an update requires it, and no value can be made, so updates are not tried',
        field,
      );
      return field !== undefined;
    });
  }

  /** With `isLocked`, each write is expected to make a new version, so it must be known whether it changes anything. */
  finish(key: string, isLocked: boolean): MappedFields {
    const { create, update } = this.shapes;
    const properties: MappedFields['properties'] = {};
    const [filled, texts] = [[] as string[], new Map<string, ValueRules>()];
    for (const [name, field] of this.#mapped) {
      if (name !== key && update && !update.fields.has(name)) {
        this.#leaveOut(name, 'an update cannot change it', field);
        continue;
      }
      const { definition, rules, sample } = field;
      const required = create.required.includes(name);
      const stated = create.fields.get(name)?.default as Json | undefined;
      properties[name] = definition;
      if (name === key || required) properties[name] = { ...definition, required };
      else if (stated !== undefined && stated !== null && !rules.violation(stated))
        properties[name] = { ...definition, default: stated };
      else if (isNullable(this.shapes, name)) this.#fillers[name] = null;
      else if (isLocked || update?.required.includes(name))
        [properties[name], this.#fillers[name]] = [{ ...definition, default: sample }, sample];
      else filled.push(name);
    }
    for (const [name, { rules }] of this.#mapped) if (name !== key && this.canBeKey(name)) texts.set(name, rules);
    return {
      properties,
      filled,
      texts,
      relationships: this.#relationships,
      fillers: this.#fillers,
      leftOut: this.#leftOut,
    };
  }

  #leaveOut(name: string, why: string, field?: MappedField): void {
    const { create, update } = this.shapes;
    this.#leftOut.set(name, why);
    if (field && [create, update].some((shape) => shape?.required.includes(name))) this.#fillers[name] = field.sample;
  }
}
