// Values and keys that keep a property's rules, and values that break them.
import type * as FastCheck from 'fast-check';
import type * as Sampler from 'openapi-sampler';
import { distinct } from '../../base/distinct.js';
import { sha256 } from '../../base/hash.js';
import { listAt } from '../../base/json.js';
import { lazyRequire } from '../../base/lazy-require.js';
import type { ValueRules } from '../value-rules.js';
import type { Json } from '../values.js';

const fastCheck = lazyRequire<typeof FastCheck>('fast-check');
const sampler = lazyRequire<typeof Sampler>('openapi-sampler');

const LONGEST = { valid: 1000, invalid: 100_000 };
/** A value of each format, in the form to which services normalize it. `word` has only letters and digits. */
const FORMATS: Record<string, (word: string) => string> = {
  email: (word) => `${word}@example.com`,
  uri: (word) => `https://example.com/${word}`,
  hostname: (word) => `${word}.example.com`,
  uuid: (word) => sha256(word).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5'),
  ipv4: (word) => `192.0.2.${numberOf(word) % 250}`,
  ipv6: (word) => `2001:db8::${1 + (numberOf(word) % 9999)}`,
  date: (word) => dateOf(word).slice(0, 10),
  'date-time': dateOf,
};

/** The formats for which there are samples. */
export const SAMPLED_FORMATS = Object.keys(FORMATS);

const numberOf = (word: string): number => Number.parseInt(sha256(word).slice(0, 7), 16);
const numbersAt = ({ schema }: ValueRules, ...keywords: string[]): number[] =>
  keywords.map((keyword) => schema[keyword]).filter((value) => typeof value === 'number');

function dateOf(word: string): string {
  return new Date(Date.UTC(2001, 0, 1) + numberOf(word) * 1000).toISOString();
}

/** The forms in which a word may keep the rules. */
function textsFor(rules: ValueRules, word: string): string[] {
  const { format, pattern } = rules.schema;
  const [least = 0] = numbersAt(rules, 'minLength');
  const padded = word.padEnd(Math.min(least, LONGEST.invalid), 'x');
  return [
    ...(typeof format === 'string' && FORMATS[format] ? [FORMATS[format](word)] : [padded, padded.toUpperCase()]),
    ...matching(pattern, word),
  ];
}

function matching(pattern: Json | undefined, word: string): string[] {
  if (typeof pattern !== 'string') return [];
  try {
    const { sample, stringMatching } = fastCheck();
    return sample(stringMatching(new RegExp(pattern, 'u')), { seed: numberOf(word), numRuns: 20 }).filter((text) =>
      /^[ -~]+$/.test(text),
    );
  } catch {
    // It cannot generate for some syntax, such as a look-ahead.
    return [];
  }
}

/** Those of the usual values that keep the rules, and then values from the rules themselves, such as their bounds. */
export function validValues(rules: ValueRules, usual: readonly Json[]): Json[] {
  const keeps = (value: Json): boolean => value !== null && !rules.violation(value);
  const bounds = numbersAt(rules, 'minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf');
  const candidates: Json[] = [
    // Many services trim text or refuse a blank one, which rules seldom say.
    ...usual.filter((value) => rules.schema.format === undefined && !/^(\s|$)/.test(`${value}`)),
    ...(listAt(rules.schema, 'enum') as Json[]).slice(0, 10),
    ...['a', 'b'].flatMap((word) => textsFor(rules, word).find(keeps) ?? []),
    ...bounds.filter((bound) => Math.abs(bound) < 2 ** 31).flatMap((bound) => [bound, bound + 1, bound - 1]),
    ...numbersAt(rules, 'maxLength').flatMap((length) =>
      length > 0 && length <= LONGEST.valid ? 'x'.repeat(length) : [],
    ),
    ...(listAt(rules.schema, 'examples') as Json[]),
  ];
  const found = distinct(candidates.filter(keeps));
  const isComposite = rules.schema.type === 'array' || rules.schema.type === 'object';
  if (found.length > 0 && !isComposite) return found;
  return distinct(
    [sampler().sample(rules.schema, { quiet: true }) as Json, ...(isComposite ? [[]] : [])].filter(keeps),
  );
}

/** A key that keeps the rules: the usual one, or else one made from a word. */
export function validKey(rules: ValueRules, usual: string, word: string): string | undefined {
  const keeps = (key: string): boolean => !rules.violation(key);
  if (rules.schema.format === undefined && keeps(usual)) return usual;
  return textsFor(rules, word).find(keeps);
}

/** Values that break the rules, and that no service could take for a valid one in another spelling. */
export function invalidValues(rules: ValueRules): Json[] {
  const candidates: Json[] = [
    ...numbersAt(rules, 'minimum').map((bound) => bound - 1),
    ...numbersAt(rules, 'maximum').map((bound) => bound + 1),
    ...numbersAt(rules, 'exclusiveMinimum', 'exclusiveMaximum'),
    ...numbersAt(rules, 'minLength').flatMap((length) =>
      length >= 1 && length < LONGEST.invalid ? 'x'.repeat(length - 1) : [],
    ),
    ...numbersAt(rules, 'maxLength').flatMap((length) =>
      length >= 0 && length < LONGEST.invalid ? 'x'.repeat(length + 1) : [],
    ),
    ...(rules.schema.type === 'integer' ? [1.5] : []),
    ...(rules.schema.type === 'array' ? [[], [{ not: 'valid' }]] : []),
    'not valid!',
    { not: 'valid' },
  ];
  return candidates.filter((value) => rules.violation(value));
}
