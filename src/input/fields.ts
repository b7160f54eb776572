import * as z from 'zod';
import { LIMITS } from './limits.js';

/** A string. YAML needs no quotes around text, so numbers and booleans are converted: `3` equals `"3"`. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String).pipe(z.string());

/** A `text` that is not blank and is within the length limit. */
export const filledText = text.pipe(
  z
    .string()
    .max(LIMITS.textLength, `Keep it to ${LIMITS.textLength} characters.`)
    .refine((value) => value.trim() !== '', 'It cannot be empty.'),
);

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}_.-]{0,63}$/u;

/** An identifier of up to 64 characters, with no spaces or slashes. */
export const name = text.pipe(
  z.string().regex(NAME, 'Use up to 64 letters, digits, "_", "-" and ".", beginning with a letter or digit.'),
);

/** Also accepts a number as text, because the YAML reader leaves forms such as `1.0` unconverted. */
export function numeric<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  const read = (value: unknown): unknown =>
    typeof value === 'string' && /^[+-]?[\d.]+(e\d+)?$/i.test(value) ? Number(value) : value;
  return z.preprocess(read, schema);
}

/** A boolean in any letter case, because the YAML reader leaves `True` as text. */
export const flag = z.preprocess(
  (value) => (typeof value === 'string' && /^(true|false)$/i.test(value) ? /^t/i.test(value) : value),
  z.boolean(),
);

/** The keys that a `mapping` allows, recovered from the issue that reports an unknown one. */
export function knownKeys(issue: { message: string }): string[] {
  return issue.message.split(' ');
}

/** A mapping with these keys and no others. */
export function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape).join(' ');
  return z.strictObject(shape, { error: (issue) => (issue.code === 'unrecognized_keys' ? keys : undefined) });
}

/** A list or mapping that may be left out, or left blank, and is then empty. */
export function orEmpty<T extends z.ZodType>(schema: T, empty: [] | Record<string, never>): z.ZodType<z.output<T>> {
  return schema.nullish().transform((value) => value ?? schema.parse(empty)) as z.ZodType<z.output<T>>;
}

/** A list that is empty if it is left out or blank. */
export function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return orEmpty(z.array(item), []);
}

/** A mapping from names to items, which is empty if it is left out or blank. */
export function named<T extends z.ZodType>(item: T): z.ZodType<Record<string, z.output<T>>> {
  const key = z.string().regex(NAME, 'Use up to 64 letters, digits, "_", "-" and "." in a name.');
  return orEmpty(z.record(key, item), {});
}

/** A list of texts, in which a single one needs no brackets. */
export const oneOrMore = z
  .preprocess((value) => (typeof value === 'string' ? [value] : value), list(filledText))
  .default([]);
