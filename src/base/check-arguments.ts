// Types do not bind a caller in plain JavaScript, so the library checks its arguments. The schemas are from zod/mini,
// because every command loads them.
import * as z from 'zod/mini';
import { RunthroughError } from './errors.js';
import { field } from './json.js';

type Shape<Key extends PropertyKey = string> = Record<Key, z.ZodMiniType>;

/** The schema of an option that is not public, so that no message names it. */
export const INTERNAL = z.unknown();
/** The schema of any array. */
export const LIST = z.array(z.unknown(), 'a list');
/** The schema of any function. */
export const CALLBACK = z.custom((value) => typeof value === 'function', 'a function');

/** The schema of an object with these fields and no others. Only those in `required` must be given. */
export function fields(shape: Shape, required: string[] = []): z.ZodMiniType {
  const names = Object.keys(shape).filter((name) => shape[name] !== INTERNAL);
  const entries = Object.entries(shape).map(([name, one]) => [name, required.includes(name) ? one : z.optional(one)]);
  const error = ({ code }: { code: string }): string =>
    code === 'unrecognized_keys' ? names.join(', ') : `an object with ${names.join(', ')}`;
  return z.strictObject(Object.fromEntries(entries), { error });
}

/** Throws a `usage` error that names the first part of `value` that the schema rejects. */
export function checkArgument(name: string, value: unknown, schema: z.ZodMiniType): void {
  const error = (issue: z.core.$ZodRawIssue): string => (issue.expected === 'string' ? 'text' : `a ${issue.expected}`);
  for (const issue of schema.safeParse(value, { error }).error?.issues ?? []) {
    const path = issue.path.map(String);
    const where = [name, ...path].join('.');
    if (issue.code !== 'unrecognized_keys') throw new RunthroughError('usage', `Give ${where} as ${issue.message}.`);
    const key = issue.keys.find((one) => field(value, ...path, one) !== undefined);
    if (key) throw new RunthroughError('usage', `${where} has no "${key.slice(0, 100)}". It takes ${issue.message}.`);
  }
}

/** As `checkArgument`, for an object of options. The compiler sees to it that each one has a schema. */
export function checkOptions<Options extends object>(
  options: Options,
  shape: Shape<keyof NoInfer<Options>>,
  required?: (keyof NoInfer<Options> & string)[],
): void {
  checkArgument('options', options, fields(shape, required));
}
