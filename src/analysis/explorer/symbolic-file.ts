// A file's content as the conditions that it is known to meet or fail, and the inferences between those conditions.

import { memoizeWeakly } from '../../base/memoize.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { headingKey } from '../../input/markdown/sections.js';
import type { Condition, FileCondition } from '../../workflow/condition.js';

/** One known fact about a file's content. Its condition is an atom: see `atomsOf`. */
export interface FileConstraint {
  condition: FileCondition;
  holds: boolean;
}

/** A file, described only by what conditions have asked about it. */
export interface SymbolicFile {
  empty: boolean;
  constraints: FileConstraint[];
}

/** Whether a leaf tests what is inside a file. */
export function isAboutContent(leaf: Condition): leaf is FileCondition {
  return 'file' in leaf && leaf.kind !== 'file_confirmed' && leaf.kind !== 'file_exists';
}

/** Splits a condition into atoms, which must all hold: one for each heading, say. */
export const atomsOf = memoizeWeakly((condition: FileCondition): FileCondition[] => {
  if (condition.kind === 'file_has_sections')
    return condition.headings.map((one) => ({ ...condition, headings: [one] }));
  const { file } = condition;
  if (condition.kind === 'checkboxes_done') return [{ kind: 'file_has_checkboxes', file }, condition];
  if (condition.kind === 'field_equals' && condition.value !== undefined)
    return [{ kind: 'field_equals', file, field: condition.field }, condition];
  if (condition.kind !== 'file_lists') return [condition];
  if (isMarkdown(file)) return [{ kind: 'file_has_checkboxes', file }];
  const { empty, ...isList } = condition;
  return empty ? [isList, condition] : [condition];
});

/** What is still known of a file once any lines have been added to its end. */
export function afterAppending(file: SymbolicFile): SymbolicFile {
  const lasts = ({ condition: { kind }, holds }: FileConstraint): boolean =>
    kind === 'checkboxes_done' ? !holds : holds || kind === 'field_equals' || kind === 'file_validates';
  return { empty: false, constraints: file.constraints.filter(lasts) };
}

/** An atom's value, if it follows from the file's constraints. */
export function impliedBy({ empty, constraints }: SymbolicFile, atom: FileCondition): boolean | undefined {
  if (empty || constraints.some(({ condition, holds }) => holds && excludes(condition, atom))) return false;
  return constraints.find(({ condition, holds }) => (holds ? implies(condition, atom) : implies(atom, condition)))
    ?.holds;
}

/** Whether the two descriptions contradict each other, so that they cannot be the same file. */
export function differ(one: SymbolicFile | null | undefined, other: SymbolicFile | null | undefined): boolean {
  if (!one || !other) return !one !== !other;
  return (
    one.empty !== other.empty || one.constraints.some(({ condition, holds }) => impliedBy(other, condition) === !holds)
  );
}

/** A field has one value. */
function excludes(one: FileCondition, other: FileCondition): boolean {
  if (one.kind !== 'field_equals' || other.kind !== 'field_equals' || one.field !== other.field) return false;
  return one.value !== undefined && other.value !== undefined && one.value !== other.value;
}

function implies(one: FileCondition, other: FileCondition): boolean {
  if (one.kind === 'file_contains' && other.kind === 'file_contains') return one.text.includes(other.text);
  return keyOf(one) === keyOf(other);
}

const keyOf = memoizeWeakly((atom: FileCondition): string => {
  const { file: _, ...parameters } = atom;
  return 'headings' in atom ? `heading ${headingKey(atom.headings[0] ?? '')}` : JSON.stringify(parameters);
});
