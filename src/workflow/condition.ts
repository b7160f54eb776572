import { memoizeWeakly } from '../base/memoize.js';
import { isMarkdown } from '../input/markdown/parse.js';
import { type InputValue, PLACEHOLDER } from './inputs.js';

/** A condition that depends only on an artifact's content. If `file` is a folder, it applies to the files in it. */
export type FileCondition =
  | { kind: 'file_exists'; file: string }
  | { kind: 'file_has_sections'; file: string; headings: string[] }
  | { kind: 'file_contains'; file: string; text: string }
  | { kind: 'file_validates'; file: string; schema: string }
  | { kind: 'file_has_checkboxes' | 'checkboxes_done'; file: string }
  // With no `value`, any will do.
  | { kind: 'field_equals'; file: string; field: string; value?: string }
  // No workflow writes this one: a `for_each` implies it. `uses` are the fields that each item must have.
  | { kind: 'file_lists'; file: string; field?: string; uses?: string[]; empty?: true };

/** The artifacts, decision types and commands that an extension's condition may read. */
export interface ConditionInputs {
  files?: string[];
  /** More files, without which it can still be evaluated. Once a workflow is loaded, `files` has these too. */
  optional?: string[];
  decisions?: string[];
  /** @internal Named commands whose results it depends on. */
  commands?: string[];
}

/** A condition that an extension evaluates. `words` is its description, computed when the workflow is loaded. */
export interface ExtensionCondition {
  kind: 'extension';
  /** `extension.thing` */
  name: string;
  args: unknown;
  words: string;
  reads: ConditionInputs;
}

/** A loaded prerequisite, `when` or `review_if`. Every name in it has been checked. */
export type Condition =
  | FileCondition
  | ExtensionCondition
  | { kind: 'file_confirmed'; file: string; type: string }
  | { kind: 'decision_exists'; type: string; subject?: string }
  | { kind: 'command_succeeds'; command: string }
  | { kind: 'phase_skipped'; phase: string }
  | { kind: 'tier'; tier: string }
  | { kind: 'input'; name: string; value: InputValue }
  | { kind: 'any' | 'all'; of: Condition[] }
  | { kind: 'not'; of: Condition };

/** A condition as a statement that is true when it holds. */
export function describeCondition(condition: Condition): string {
  const subject = (file: string): string => (file.endsWith('/') ? `each file in ${file}` : file);
  switch (condition.kind) {
    case 'file_exists':
      return `${condition.file} exists and is not empty`;
    case 'file_has_sections': {
      const headings = condition.headings.map((heading) => `"${heading}"`).join(', ');
      return `${subject(condition.file)} has real content under the heading${condition.headings.length > 1 ? 's' : ''} ${headings}`;
    }
    case 'file_contains':
      return `${subject(condition.file)} contains "${condition.text}"`;
    case 'file_validates':
      return `${subject(condition.file)} fits the schema ${condition.schema}`;
    case 'file_has_checkboxes':
      return `${subject(condition.file)} has a list with at least one checkbox`;
    case 'checkboxes_done':
      return `${subject(condition.file)} has a checkbox, and none is open`;
    case 'field_equals':
      return condition.value === undefined
        ? `${subject(condition.file)} has the field ${condition.field}`
        : `the field ${condition.field} of ${subject(condition.file)} is "${condition.value}"`;
    case 'file_lists': {
      const { file, field, uses = [], empty } = condition;
      if (isMarkdown(file)) return describeCondition({ kind: 'file_has_checkboxes', file });
      const fields = uses.length > 0 && !empty ? ` whose items have ${uses.join(', ')}` : '';
      return `${field ? `the field ${field} of ` : ''}${file} is ${empty ? 'an empty' : 'a'} list${fields}`;
    }
    case 'input':
      return `the input ${condition.name} is ${condition.value}`;
    case 'file_confirmed':
      return `a reviewer has confirmed ${subject(condition.file)} as it is now (${condition.type})`;
    case 'decision_exists':
      return `a decision ${condition.type}${condition.subject === undefined ? '' : ` about "${condition.subject}"`} stands`;
    case 'command_succeeds':
      return `the command ${condition.command} succeeds`;
    case 'phase_skipped':
      return `the phase ${condition.phase} was skipped`;
    case 'tier':
      return `the tier is ${condition.tier}`;
    case 'extension':
      return condition.words;
    case 'not':
      return `it is not so that ${describeCondition(condition.of)}`;
    default:
      return `(${condition.of.map(describeCondition).join(condition.kind === 'any' ? '; or ' : '; and ')})`;
  }
}

/** What a phase's gate requires in a tier, as one statement for each required artifact and prerequisite. */
export function describeGate(phase: { artifacts_out: string[]; prerequisites: Condition[] }, tier?: string): string[] {
  const required = phase.artifacts_out.map((file): Condition => ({ kind: 'file_exists', file }));
  const applying = phase.prerequisites.flatMap((condition) => {
    const rest = inTier(condition, tier);
    return rest === true ? [] : rest || condition;
  });
  return [...new Set([...required, ...applying].map(describeCondition))];
}

/** What is left of a condition once the tier is known: true, false, or the parts that depend on something else. */
export function inTier(condition: Condition, tier: string | undefined): Condition | boolean {
  if (condition.kind === 'tier') return condition.tier === tier;
  if (!('of' in condition) || !leavesOf(condition).some(({ kind }) => kind === 'tier')) return condition;
  if (condition.kind === 'not') {
    const inner = inTier(condition.of, tier);
    return typeof inner === 'boolean' ? !inner : { kind: 'not', of: inner };
  }
  const isAny = condition.kind === 'any';
  const parts = condition.of.map((part) => inTier(part, tier));
  const open = parts.filter((part) => typeof part !== 'boolean');
  if (parts.includes(isAny)) return isAny;
  return open.length > 1 ? { kind: condition.kind, of: open } : (open[0] ?? !isAny);
}

/** The conditions inside `any`, `all` and `not`, at any depth. */
export function leavesOf(condition: Condition): Condition[] {
  return 'of' in condition ? [condition.of].flat().flatMap(leavesOf) : [condition];
}

/** The parts of a phase that hold conditions. */
interface WithConditions {
  when?: Condition;
  prerequisites: Condition[];
  review_if?: Condition;
  parallel?: { when?: Condition }[];
  for_each?: ItemSource & { when?: Condition };
}

/** Where a `for_each` finds its items, and the inputs that it makes from each. */
interface ItemSource {
  items: string;
  field?: string;
  inputs: Record<string, string>;
}

/** The conditions that a `for_each`'s file is a list of items, and that it leaves none to do. */
export const itemConditions = memoizeWeakly(({ items: file, field, inputs }: ItemSource) => {
  const placeholders = Object.values(inputs).flatMap((text) => [...text.matchAll(PLACEHOLDER)]);
  const uses = [...new Set(placeholders.flatMap(([, source, name]) => (source === 'item' && name) || []))];
  const isList = { kind: 'file_lists', file, field, uses } as const;
  const isDone: FileCondition = isMarkdown(file) ? { kind: 'checkboxes_done', file } : { ...isList, empty: true };
  return { isList, isDone };
});

/** The conditions that decide, when a phase is entered, which children it starts. */
export function childConditions({ parallel = [], for_each }: WithConditions): Condition[] {
  if (!for_each) return parallel.flatMap(({ when }) => when ?? []);
  return [for_each.when ?? [], Object.values(itemConditions(for_each))].flat();
}

/** The leaf conditions of these phases: those tested on entry, and at their gates. */
export function leavesIn(phases: WithConditions[]): Condition[] {
  return phases
    .flatMap((phase) => [phase.when ?? [], childConditions(phase), phase.prerequisites, phase.review_if ?? []].flat())
    .flatMap(leavesOf);
}

/** The names of the inputs that these phases' conditions test. */
export function inputsTestedIn(phases: WithConditions[]): string[] {
  return leavesIn(phases).flatMap((leaf) => (leaf.kind === 'input' ? leaf.name : []));
}

/** The names of the artifacts that a leaf condition reads. */
export function filesReadBy(leaf: Condition): string[] {
  if (leaf.kind === 'extension') return leaf.reads.files ?? [];
  return 'file' in leaf ? [leaf.file] : [];
}

/** The decision types that a leaf condition reads. */
export function typesReadBy(leaf: Condition): string[] {
  if (leaf.kind === 'extension') return leaf.reads.decisions ?? [];
  return 'type' in leaf ? [leaf.type] : [];
}

/** The named commands that a leaf runs. */
export function commandsRunBy(leaf: Condition): string[] {
  if (leaf.kind === 'extension') return leaf.reads.commands ?? [];
  return leaf.kind === 'command_succeeds' ? [leaf.command] : [];
}
