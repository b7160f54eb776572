import type * as z from 'zod';
import { nearest, suggest } from '../base/text/suggest.js';
import { knownKeys } from './fields.js';
import { valueAt } from './value-at.js';

type Issue = z.core.$ZodIssue;

/** The keys and list indexes that lead from a document's root to a value. */
export type ValuePath = readonly PropertyKey[];

/** A value that does not fit its schema. `intendedKey` is the key that an unknown one is probably a typo for. */
export interface ValidationError {
  path: ValuePath;
  message: string;
  remedy: string;
  intendedKey?: string;
}

/** Whether a value is an object other than null or an array. */
export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Formats a path for a message, such as `phases[0].id`. */
export function describePath(path: ValuePath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return parts.join('').replace(/^\./, '');
}

/** Turns Zod's issues into errors with a plain message and a remedy. `base` is the path that was validated. */
export function validationErrors(issues: readonly Issue[], root: unknown, base: ValuePath = []): ValidationError[] {
  const errors = issues.flatMap((issue) => explain(issue, root, [...base, ...issue.path]));
  // A misspelt key is one error, so the key that was intended is not also reported as missing.
  const intended = new Set(
    errors.map(({ path, intendedKey }) => intendedKey && describePath([...path.slice(0, -1), intendedKey])),
  );
  return errors.filter(({ path }) => valueAt(root, path) !== undefined || !intended.has(describePath(path)));
}

function explain(issue: Issue, root: unknown, path: ValuePath): ValidationError[] {
  const value = valueAt(root, path);
  if (issue.code === 'unrecognized_keys') {
    const known = knownKeys(issue).filter(Boolean);
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `"${key}" is not a known key.`,
      remedy: suggest(key, known),
      intendedKey: nearest(key, known),
    }));
  }
  if (value === undefined && path.length > 0) {
    const what = typeof path.at(-1) === 'number' ? 'an item' : `"${String(path.at(-1))}"`;
    return [{ path, message: `${what} is missing.`, remedy: `Add it, as ${describeExpected([issue])}.` }];
  }
  if (value === null && path.length === 0 && describeExpected([issue]) !== 'a list')
    return [{ path, message: 'this is blank.', remedy: 'Write its keys, as "key: value".' }];
  if (issue.code === 'invalid_union') {
    const fitting = issue.errors.find((branch) => !isWrongKind(branch));
    if (fitting) return validationErrors(fitting, root, path);
  }
  if (issue.code === 'invalid_union' || issue.code === 'invalid_type') {
    const kind = describeExpected([issue]);
    const quote = isMapping(value) && kind === 'text' ? ' Put quotes around text that holds ": ".' : '';
    const example = typeof value === 'string' && value.length < 60 && path.length > 0 && kind.includes('a list');
    const words = path.at(-2) === 'commands' || path.at(-1) === 'argv' ? String(value).split(/\s+/) : [value];
    const remedy = `Write ${kind} here${example ? `, such as [${words.join(', ')}]` : ''}.${quote}`;
    return [{ path, message: `this is ${kindOf(value)}.`, remedy }];
  }
  if (issue.code === 'invalid_value') {
    const remedy = suggest(String(value), issue.values.map(String));
    return [{ path, message: `${preview(value)} is not allowed here.`, remedy }];
  }
  const remedy = (issue.code === 'invalid_key' ? issue.issues[0] : issue)?.message ?? issue.message;
  const subject = issue.code === 'invalid_key' ? path.at(-1) : value;
  return [{ path, message: `${preview(subject)} is not valid.`, remedy: remedy.replace(/(?<![.?])$/, '.') }];
}

function isWrongKind(issues: Issue[]): boolean {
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

function describeExpected(issues: Issue[]): string {
  const kinds = (issue: Issue): string[] => {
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
  return typeof value === 'string' ? `the text ${preview(value)}` : String(value);
}

function preview(value: unknown): string {
  const json = JSON.stringify(value) ?? 'this';
  return json.length > 60 ? `${json.slice(0, 60)}…` : json;
}
