import { inspect, isDeepStrictEqual } from 'node:util';
import { suggest } from '../base/text/suggest.js';
import { AuthoringError } from './errors.js';

export type Json = string | number | boolean | null | readonly Json[] | { readonly [name: string]: Json };
export type Properties = Readonly<Record<string, Json>>;

const DEPTH = 50;

export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not compared with Object.prototype, which differs between the realms that test runners make.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A deeply frozen copy. */
export function frozenJson(value: unknown, what: string, depth = 0): Json {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  // JSON has no negative zero.
  if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
  if (depth > DEPTH)
    throw new AuthoringError(`${what} holds itself, or is nested more than ${DEPTH} deep. Flatten it.`);
  const copy = (inner: unknown): Json => frozenJson(inner, what, depth + 1);
  if (Array.isArray(value)) return Object.freeze(Array.from(value, copy));
  if (!isRecord(value)) throw new AuthoringError(`${what} holds ${shown(value)}, which is not JSON. Give it as text.`);
  return Object.freeze(Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, copy(inner)])));
}

const NOTHING = Object.freeze([]);

/** Most of a long case's lists are empty, and share one. */
export function frozenList<T>(items: readonly T[] = NOTHING): readonly T[] {
  return items.length === 0 ? NOTHING : Object.freeze(items);
}

/** Refuses anything but an object with only these keys. */
export function checkKeys(value: unknown, known: readonly string[], what: string): void {
  if (!isRecord(value)) throw new AuthoringError(`${what} must be an object, not ${shown(value)}.`);
  for (const name of Object.keys(value)) {
    if (!known.includes(name)) throw new AuthoringError(`${what} cannot have "${name}". ${suggest(name, known)}`);
  }
}

/** Refuses each of these settings that is given and is no function. */
export function checkFunctions(settings: Record<string, unknown>, prefix = ''): void {
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined || typeof value === 'function') continue;
    throw new AuthoringError(`${prefix}${name} must be a function, not ${shown(value)}.`);
  }
}

/** A count or a time that must be a whole number from 1, and small enough for a timer. */
export function positive(value: number | undefined, otherwise: number, what: string): number {
  if (value === undefined) return otherwise;
  if (Number.isInteger(value) && value > 0 && value < 2 ** 31) return value;
  throw new AuthoringError(`${what} must be a whole number from 1 to ${2 ** 31 - 1}, not ${shown(value)}.`);
}

export function own<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function same(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === 'object' && typeof b === 'object' && isDeepStrictEqual(a, b));
}

/** A value on one short line. */
export function shown(value: unknown): string {
  const text =
    typeof value === 'string'
      ? JSON.stringify(value)
      : inspect(value, { breakLength: Infinity, depth: 4, compact: true });
  return text.length > 300 ? `${text.slice(0, 300)} …` : text;
}

/** A key that no earlier run has used, for a service that keeps its data. */
export function unique(key: string): string {
  return `${key}-${crypto.randomUUID().slice(0, 8)}`;
}
