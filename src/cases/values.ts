import { inspect, isDeepStrictEqual } from 'node:util';
import { suggest } from '../base/text/suggest.js';
import { AuthoringError } from './errors.js';

/** A read-only JSON value. */
export type Json = string | number | boolean | null | readonly Json[] | { readonly [name: string]: Json };
/** An entity's property values by name, including its key. */
export type Properties = Readonly<Record<string, Json>>;

const MAX_DEPTH = 50;

/** Whether a value is a plain object, and not an array or an instance of a class. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not compared with Object.prototype, which differs between the realms that test runners make.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Returns a deeply frozen copy, or throws if the value is not JSON. */
export function frozenJson(value: unknown, what: string, depth = 0): Json {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
  // JSON has no negative zero.
  if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
  if (depth > MAX_DEPTH)
    throw new AuthoringError(`${what} is circular, or nested more than ${MAX_DEPTH} deep. Flatten it.`);
  const copy = (inner: unknown): Json => frozenJson(inner, what, depth + 1);
  if (Array.isArray(value)) return Object.freeze(Array.from(value, copy));
  if (!isRecord(value)) throw new AuthoringError(`${what} has ${repr(value)}, which is not JSON. Give it as text.`);
  return Object.freeze(Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, copy(inner)])));
}

const EMPTY_LIST = Object.freeze([]);

/** Freezes a list. Empty lists share one instance, since most of a long case's lists are empty. */
export function frozenList<T>(items: readonly T[] = EMPTY_LIST): readonly T[] {
  return items.length === 0 ? EMPTY_LIST : Object.freeze(items);
}

/** Throws unless the value is a plain object with only known keys. */
export function checkKeys(value: unknown, known: readonly string[], what: string): void {
  if (!isRecord(value)) throw new AuthoringError(`${what} must be an object, not ${repr(value)}.`);
  for (const name of Object.keys(value)) checkOneOf(name, known, `${what} cannot have`);
}

/** Throws unless the value is a known one. The message starts with `prefix`, and suggests the nearest. */
export function checkOneOf(value: string, known: readonly string[], prefix: string): void {
  if (!known.includes(value)) throw new AuthoringError(`${prefix} ${repr(value)}. ${suggest(`${value}`, known)}`);
}

/** Throws if one of these options is set to something other than a function. */
export function checkFunctions(settings: Record<string, unknown>, prefix = ''): void {
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined || typeof value === 'function') continue;
    throw new AuthoringError(`${prefix}${name} must be a function, not ${repr(value)}.`);
  }
}

/** Throws if one of these options is set to something other than a boolean. */
export function checkFlags(settings: Record<string, unknown>, prefix = ''): void {
  for (const [name, value] of Object.entries(settings)) {
    if (value === undefined || typeof value === 'boolean') continue;
    throw new AuthoringError(`${prefix}${name} must be true or false, not ${repr(value)}.`);
  }
}

/** Checks a count or a duration: a whole number from 1 that is small enough for a timer. */
export function positiveInt(value: number | undefined, otherwise: number, what: string): number {
  if (value === undefined) return otherwise;
  if (Number.isInteger(value) && value > 0 && value < 2 ** 31) return value;
  throw new AuthoringError(`${what} must be a whole number from 1 to ${2 ** 31 - 1}, not ${repr(value)}.`);
}

/** Reads an own property, so that a name such as `constructor` does not reach the prototype. */
export function ownValue<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, name) ? record[name] : undefined;
}

/** Deep equality, with a fast path for primitives. */
export function isEqual(a: unknown, b: unknown): boolean {
  return a === b || (typeof a === 'object' && typeof b === 'object' && isDeepStrictEqual(a, b));
}

/** Formats a value on one short line, for a message. */
export function repr(value: unknown): string {
  const text =
    typeof value === 'string'
      ? JSON.stringify(value)
      : inspect(value, { breakLength: Infinity, depth: 4, compact: true });
  return text.length > 300 ? `${text.slice(0, 300)} …` : text;
}

/** Adds a random suffix to a key, for a service that keeps its data between runs. */
export function unique(key: string): string {
  return `${key}-${crypto.randomUUID().slice(0, 8)}`;
}
