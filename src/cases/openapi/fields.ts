import { validKey } from '../explore/rule-samples.js';
import type { PropertyDefinition, RelationshipDefinition } from '../model-types.js';
import type { Json } from '../values.js';
import type { BodyShapes } from './bodies.js';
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

  add(name: string, schema: ApiSchema, isIdentity: boolean): void {
    const { create, read } = this.shapes;
    const required = create.required.includes(name);
    const [, stem = name, plural] = isIdentity ? [] : (LINK_NAME.exec(name) ?? []);
    const isList = schema.type === 'array';
    const isId = ['string', 'integer', 'number'].includes(
      `${(isList ? this.document.schema(schema.items) : schema).type}`,
    );
    const to =
      isId && (plural !== undefined || schema.type === 'integer')
        ? this.types.find((type) => stemOf(type) === stemOf(stem))
        : undefined;
    const field = mapField(this.document, schema);
    const why =
      (plural !== undefined &&
        to === undefined &&
        'it looks like a link, and no type that can be explored has its name') ||
      (!field && 'no value can be made for its schema') ||
      (!read.fields.has(name) && 'it is not read back') ||
      (field?.isOpaque && 'the service may change what is inside it');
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
      ([name]) => update?.required.includes(name) && !create.fields.has(name) && !known.includes(name),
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

  finish(key: string): MappedFields {
    const { create, update, read } = this.shapes;
    const properties: MappedFields['properties'] = {};
    for (const [name, field] of this.#mapped) {
      const { definition, rules, sample } = field;
      const required = create.required.includes(name);
      const stated = create.fields.get(name)?.default as Json | undefined;
      // What the service fills in, or what an update needs, is always sent, since its value could not be predicted.
      const isAlwaysThere =
        definition.rules?.type === 'array' ||
        [read, update].some((shape) => shape?.required.includes(name) && shape.fields.get(name)?.nullable !== true);
      if (name !== key && update && !update.fields.has(name)) this.#leaveOut(name, 'an update cannot change it', field);
      else if (name === key || required) properties[name] = { ...definition, required };
      else if (stated !== undefined && stated !== null && !rules.violation(stated))
        properties[name] = { ...definition, default: stated };
      else if (!isAlwaysThere) properties[name] = definition;
      else [properties[name], this.#fillers[name]] = [{ ...definition, default: sample }, sample];
    }
    return { properties, relationships: this.#relationships, fillers: this.#fillers, leftOut: this.#leftOut };
  }

  #leaveOut(name: string, why: string, field?: MappedField): void {
    const { create, update } = this.shapes;
    this.#leftOut.set(name, why);
    if (field && [create, update].some((shape) => shape?.required.includes(name))) this.#fillers[name] = field.sample;
  }
}
