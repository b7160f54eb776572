import type * as z from 'zod';
import { nearest, suggest } from '../base/text/suggest.js';
import { knownKeys } from './fields.js';

export type ValuePath = readonly PropertyKey[];

/** A value that does not fit its schema. `meant` is the key that an unknown key is probably a slip for. */
export interface ValidationError {
  path: ValuePath;
  message: string;
  remedy: string;
  meant?: string;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, path: ValuePath): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = Reflect.get(value, key);
  }
  return value;
}

export function describePath(path: ValuePath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return parts.join('').replace(/^\./, '');
}

/** Zod's issues in a person's words. */
export function validationErrors(
  issues: readonly z.core.$ZodIssue[],
  root: unknown,
  base: ValuePath = [],
): ValidationError[] {
  const faults = issues.flatMap((issue) => explain(issue, root, [...base, ...issue.path]));
  // A misspelt key is one fault, not also a missing key.
  const meant = new Set(faults.map(({ path, meant }) => meant && describePath([...path.slice(0, -1), meant])));
  return faults.filter(({ path }) => valueAt(root, path) !== undefined || !meant.has(describePath(path)));
}

function explain(issue: z.core.$ZodIssue, root: unknown, path: ValuePath): ValidationError[] {
  const value = valueAt(root, path);
  if (issue.code === 'unrecognized_keys') {
    const known = knownKeys(issue).filter(Boolean);
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `"${key}" is not a known key.`,
      remedy: suggest(key, known),
      meant: nearest(key, known),
    }));
  }
  if (value === undefined && path.length > 0) {
    const what = typeof path.at(-1) === 'number' ? 'an item' : `"${String(path.at(-1))}"`;
    return [{ path, message: `${what} is missing.`, remedy: `Add it, as ${wanted([issue])}.` }];
  }
  if (value === null && path.length === 0)
    return [{ path, message: 'this is blank.', remedy: 'Write its keys, as "key: value".' }];
  if (issue.code === 'invalid_union') {
    const fitting = issue.errors.find((branch) => !isWrongKind(branch));
    if (fitting) return validationErrors(fitting, root, path);
  }
  if (issue.code === 'invalid_union' || issue.code === 'invalid_type') {
    const kind = wanted([issue]);
    const quote = isMapping(value) && kind === 'text' ? ' Put quotes around text that holds ": ".' : '';
    const example = typeof value === 'string' && value.length < 60 && kind.includes('a list');
    const words = path.at(-2) === 'commands' || path.at(-1) === 'argv' ? String(value).split(/\s+/) : [value];
    const remedy = `Write ${kind} here${example ? `, such as [${words.join(', ')}]` : ''}.${quote}`;
    return [{ path, message: `this is ${kindOf(value)}.`, remedy }];
  }
  if (issue.code === 'invalid_value') {
    const remedy = suggest(String(value), issue.values.map(String));
    return [{ path, message: `${shown(value)} is not allowed here.`, remedy }];
  }
  const remedy = (issue.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? issue.message;
  const subject = issue.code === 'invalid_key' ? path.at(-1) : value;
  return [{ path, message: `${shown(subject)} is not valid.`, remedy: remedy.replace(/(?<![.?])$/, '.') }];
}

function isWrongKind(issues: z.core.$ZodIssue[]): boolean {
  return issues.some(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === 'invalid_type' || (issue.code === 'invalid_union' && issue.errors.every(isWrongKind))),
  );
}

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a mapping',
  record: 'a mapping',
};

function wanted(issues: z.core.$ZodIssue[]): string {
  const kinds = (issue: z.core.$ZodIssue): string[] => {
    if (issue.code === 'invalid_union') return issue.errors.flat().flatMap(kinds);
    if (issue.code === 'invalid_value') return issue.values.map(String);
    return issue.code === 'invalid_type' ? [KINDS[issue.expected] ?? issue.expected] : [];
  };
  const all = new Set(issues.flatMap(kinds));
  if (all.has('text')) for (const scalar of ['a number', 'true or false']) all.delete(scalar);
  return [...all].join(' or ') || 'a value';
}

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return 'blank';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a mapping';
  return typeof value === 'string' ? `the text ${shown(value)}` : String(value);
}

function shown(value: unknown): string {
  const json = JSON.stringify(value) ?? 'this';
  return json.length > 60 ? `${json.slice(0, 60)}…` : json;
}
