import * as z from 'zod';
import { LIMITS } from './limits.js';

/** Text, which YAML lets a person write without quotes even where it looks like a number: `3` and `"3"` are one. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String).pipe(z.string());

export const filledText = text.pipe(
  z
    .string()
    .max(LIMITS.textLength, `Keep it to ${LIMITS.textLength} characters.`)
    .refine((value) => value.trim() !== '', 'It cannot be empty.'),
);

export const NAME = /^[\p{L}\p{N}][\p{L}\p{N}\p{M}_.-]{0,63}$/u;

export const name = text.pipe(
  z.string().regex(NAME, 'Use up to 64 letters, digits, "_", "-" and ".", beginning with a letter or digit.'),
);

/** The YAML reader leaves `1.0` and `True` as text, so the fields that want a number or a boolean take them back. */
export function numeric<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>> {
  const read = (value: unknown): unknown =>
    typeof value === 'string' && /^[+-]?[\d.]+(e\d+)?$/i.test(value) ? Number(value) : value;
  return z.preprocess(read, schema);
}

export const flag = z.preprocess(
  (value) => (typeof value === 'string' && /^(true|false)$/i.test(value) ? /^t/i.test(value) : value),
  z.boolean(),
);

/** The keys that a mapping allows, given the issue that reports an unknown one. */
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

export function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return orEmpty(z.array(item), []);
}

export function named<T extends z.ZodType>(item: T): z.ZodType<Record<string, z.output<T>>> {
  const key = z.string().regex(NAME, 'Use up to 64 letters, digits, "_", "-" and "." in a name.');
  return orEmpty(z.record(key, item), {});
}

/** A list of texts, in which a single one needs no brackets. */
export const oneOrMore = z
  .preprocess((value) => (typeof value === 'string' ? [value] : value), list(filledText))
  .default([]);
