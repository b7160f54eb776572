// Turns the schema of one field into a property of the model.
import { listAt } from '../../base/json.js';
import { AuthoringError } from '../errors.js';
import { SAMPLED_FORMATS } from '../explore/rule-samples.js';
import { builtInValues } from '../explore/samples.js';
import type { PropertyDefinition, PropertyType } from '../model-types.js';
import { compileRules, type ValueRules } from '../value-rules.js';
import type { Json } from '../values.js';
import type { ApiDocument, ApiSchema } from './document.js';

/** A field whose values can be generated. */
export interface MappedField {
  readonly definition: PropertyDefinition;
  readonly rules: ValueRules;
  /** Its simplest valid value. */
  readonly sample: Exclude<Json, null>;
  /** Whether the service may add to it or store it in another form, so that it need not read back as it was sent. */
  readonly isOpaque: boolean;
}

const SCALARS = ['string', 'integer', 'number', 'boolean'];
const NUMERIC =
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems'.split(' ');
const MOST = { depth: 4, schemas: 200, size: 10_000, items: 100 };

/** A value of each format that services store in a form of their own, as "1.00" for "1". */
const REWRITTEN_FORMATS = new Map([
  ['decimal', '1'],
  ['time', '12:00:00'],
  ['byte', 'YQ=='],
]);

/** Undefined if the schema has no type, or is too narrow or too large to generate a value for. */
export function mapField(document: ApiDocument, schema: ApiSchema): MappedField | undefined {
  if (!schema.oneOf) return mapPlainField(document, schema);
  const choices = listAt(schema, 'oneOf').slice(0, MOST.depth);
  const field = choices.map((choice) => mapPlainField(document, document.schema(choice))).find(Boolean);
  return field && { ...field, isOpaque: true };
}

function mapPlainField(document: ApiDocument, schema: ApiSchema): MappedField | undefined {
  let [isOpaque, count] = [false, 0];

  function convert(given: ApiSchema, depth: number): Record<string, Json> {
    const values = given.const === undefined ? listAt(given, 'enum').filter((one) => one !== null) : [given.const];
    const type = given.type ?? (given.properties ? 'object' : values.length > 0 ? typeof values[0] : undefined);
    const isKnown =
      typeof type === 'string' && [...SCALARS, 'array', 'object'].includes(type) && !given.oneOf && !given.$ref;
    const isLarge =
      depth > MOST.depth ||
      ++count > MOST.schemas ||
      Number(given.minLength) > MOST.size ||
      Number(given.minItems) > MOST.items;
    if (!isKnown || isLarge || given.format === 'binary') throw new AuthoringError('unsupported');
    const rules: Record<string, Json> = { type, ...(values.length > 0 && { enum: values as Json[] }) };
    for (const keyword of NUMERIC) if (Number.isFinite(given[keyword])) rules[keyword] = given[keyword] as number;
    // Before OpenAPI 3.1, these are flags on the bound.
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const)
      if (given[flag] === true && bound in rules) rules[flag] = rules[bound] as number;
    if (type === 'string' && typeof given.pattern === 'string') rules.pattern = given.pattern;
    const format = given.format === 'url' ? 'uri' : `${given.format}`;
    if (type === 'string' && SAMPLED_FORMATS.includes(format)) rules.format = format;
    const rewritten = type === 'string' ? REWRITTEN_FORMATS.get(format) : undefined;
    if (rewritten !== undefined) rules.enum ??= [rewritten];
    isOpaque ||= rewritten !== undefined || (depth > 0 && format === 'date-time');
    if (type === 'array') rules.items = convert(document.schema(given.items), depth + 1);
    if (type !== 'object') return rules;
    const properties = [...document.propertiesOf(given)];
    isOpaque ||= properties.some(
      ([name, inner]) => inner.readOnly === true || inner.writeOnly === true || /^_?(id|uuid)$/i.test(name),
    );
    const sent = properties.filter(([, inner]) => inner.readOnly !== true);
    rules.properties = Object.fromEntries(sent.map(([name, inner]) => [name, convert(inner, depth + 1)]));
    rules.required = sent.flatMap(([name]) => (listAt(given, 'required').includes(name) ? name : []));
    return rules;
  }

  try {
    const { type: own, ...keywords } = convert(schema, 0);
    const type = (SCALARS.includes(`${own}`) ? own : 'json') as PropertyType;
    const definition = { type, rules: type === 'json' ? { type: own as string, ...keywords } : keywords };
    const rules = compileRules(type, definition.rules, 'The schema');
    const [sample] = builtInValues(type, rules);
    return sample === undefined || sample === null ? undefined : { definition, rules, sample, isOpaque };
  } catch (error) {
    if (error instanceof AuthoringError) return undefined;
    throw error;
  }
}
