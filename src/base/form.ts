// Types do not bind a caller in plain JavaScript, so what the library is given is checked as it comes in.
import { RunthroughError } from './errors.js';

const TESTS = {
  text: (value: unknown) => typeof value === 'string',
  number: Number.isInteger,
  boolean: (value: unknown) => typeof value === 'boolean',
  list: Array.isArray,
  function: (value: unknown) => typeof value === 'function',
};
type Type = keyof typeof TESTS;

/** A value's type, with `?` if it may be left out; or the forms of its fields. No message names an `internal` one. */
export type Form = Type | `${Type}?` | 'unchecked' | 'internal' | { [field: string]: Form };

/** Among an object's forms: it may have other fields too. */
export const AND_MORE = { '*': 'internal' } as const;

export function requireForm(name: string, value: unknown, form: Form): void {
  if (form === 'unchecked' || form === 'internal') return;
  if (typeof form === 'string') {
    const type = form.replace('?', '') as Type;
    if (TESTS[type](value) || (value === undefined && type !== form)) return;
    throw usage(`Give ${name} as ${type === 'text' ? type : `a ${type}`}`);
  }
  const fields = (): string =>
    Object.keys(form)
      .filter((field) => form[field] !== 'internal')
      .join(', ');
  if (typeof value !== 'object' || value === null) throw usage(`Give ${name} as an object with ${fields()}`);
  for (const [field, inner] of Object.entries(form)) requireForm(`${name}.${field}`, Reflect.get(value, field), inner);
  if ('*' in form) return;
  const [stray] = Object.entries(value).find(([key, one]) => one !== undefined && !Object.hasOwn(form, key)) ?? [];
  if (stray !== undefined) throw usage(`${name} has no "${stray.slice(0, 100)}". It takes ${fields()}`);
}

/** The compiler sees to it that each option has a form. */
export function requireOptions<Options extends object>(
  options: Options,
  forms: Record<keyof NoInfer<Options>, Form>,
): void {
  requireForm('options', options, forms);
}

const usage = (message: string): RunthroughError => new RunthroughError('usage', `${message}.`);
