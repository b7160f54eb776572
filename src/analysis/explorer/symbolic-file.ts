import { headingKey } from '../../input/markdown/sections.js';
import type { Condition, FileCondition } from '../../workflow/condition.js';

/** One thing that is known of a file's content. A condition on sections names a single heading here. */
export interface FileConstraint {
  condition: FileCondition;
  holds: boolean;
}

/** A file, as far as conditions have looked at it. */
export interface SymbolicFile {
  empty: boolean;
  constraints: FileConstraint[];
}

const parts = new WeakMap<FileCondition, FileCondition[]>();
const keys = new WeakMap<FileCondition, string>();

export function isAboutContent(leaf: Condition): leaf is FileCondition {
  return 'file' in leaf && leaf.kind !== 'file_confirmed' && leaf.kind !== 'file_exists';
}

/** The single questions that a condition puts to a file, all of which must hold. */
export function atomsOf(condition: FileCondition): FileCondition[] {
  let found = parts.get(condition);
  if (found) return found;
  if (condition.kind === 'file_has_sections')
    found = condition.headings.map((one) => ({ ...condition, headings: [one] }));
  else if (condition.kind === 'checkboxes_done') found = [{ ...condition, kind: 'file_has_checkboxes' }, condition];
  parts.set(condition, found ?? [condition]);
  return found ?? [condition];
}

/** The answer to a single question, if it follows from what is known. */
export function impliedBy({ empty, constraints }: SymbolicFile, part: FileCondition): boolean | undefined {
  if (empty) return false;
  return constraints.find(({ condition, holds }) => (holds ? implies(condition, part) : implies(part, condition)))
    ?.holds;
}

/** Whether no one file can be as both say. */
export function differ(one: SymbolicFile | null | undefined, other: SymbolicFile | null | undefined): boolean {
  if (!one || !other) return !one !== !other;
  return (
    one.empty !== other.empty || one.constraints.some(({ condition, holds }) => impliedBy(other, condition) === !holds)
  );
}

function implies(one: FileCondition, other: FileCondition): boolean {
  if (one.kind === 'file_contains' && other.kind === 'file_contains') return one.text.includes(other.text);
  return keyOf(one) === keyOf(other);
}

function keyOf(part: FileCondition): string {
  let key = keys.get(part);
  if (key !== undefined) return key;
  const about = 'headings' in part ? headingKey(part.headings[0] ?? '') : 'schema' in part ? part.schema : '';
  key = `${part.kind} ${about}`;
  keys.set(part, key);
  return key;
}
