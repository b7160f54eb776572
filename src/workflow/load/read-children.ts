// Reads a phase's `parallel` or `for_each`, once the workflows that it names have been loaded.
import { isMarkdown } from '../../input/markdown/parse.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { callOf, callPath, callsOf, childFolder, hasChildren } from '../children.js';
import { type Condition, filesReadBy, itemConditions } from '../condition.js';
import { conditionsWithPaths } from '../condition-paths.js';
import { choicesOf, PLACEHOLDER } from '../inputs.js';
import { isPrivate } from '../privacy.js';
import {
  artifactsOf,
  type ChildCall,
  coveredBy,
  lookUp,
  NO_AGENT,
  ownerOf,
  type Phase,
  type Workflow,
} from '../workflow.js';
import { type ConditionScope, readCondition } from './read-condition.js';
import { checkPlaceholders, readValue } from './read-inputs.js';
import type { WrittenPhase } from './schema.js';

/** A child's name is a part of its run's id. */
const CHILD_NAME = /^[A-Za-z0-9][\w-]{0,29}$/;
/** The keys that say how a phase's own agent works. */
const AGENT_KEYS = ['instructions', 'prompt', 'shell', 'reads', 'mcp', 'web', 'ticks', 'appends'];

type WrittenCall = NonNullable<WrittenPhase['parallel']>[string];

/** Gives the workflow that is named at a place. It is undefined if that did not load. */
export type ChildWorkflows = (at: ValuePath) => Workflow | undefined;

/** The keys of a phase that its children decide. */
export function readChildren(
  scope: ConditionScope,
  at: ValuePath,
  phase: WrittenPhase,
  workflowAt: ChildWorkflows,
): Pick<Phase, 'role' | 'parallel' | 'for_each'> {
  const { yaml } = scope.names;
  const { parallel, for_each, role = 'agent' } = phase;
  if (!parallel && !for_each) return { role };
  checkOwnKeys(yaml, at, phase);
  const read = (name: string | undefined, written: WrittenCall): ChildCall | undefined => {
    const path = [...at, ...callPath({ name })];
    const workflow = workflowAt([...path, 'workflow']);
    if (workflow)
      checkInputs(
        scope,
        [...path, 'inputs'],
        written.inputs,
        workflow,
        name === undefined ? for_each?.items : undefined,
      );
    const when = written.when && readCondition(scope, [...path, 'when'], written.when);
    return workflow && { workflow, inputs: written.inputs, when };
  };
  if (for_each) {
    const [items, call] = [readItems(scope, at, phase), read(undefined, for_each)];
    return {
      role: for_each.when ? role : NO_AGENT,
      for_each: call && { ...for_each, ...call, when: call.when, items },
    };
  }
  const names = Object.keys(parallel ?? {});
  const children = Object.entries(parallel ?? {}).flatMap(([name, written], index) => {
    if (!CHILD_NAME.test(name) || names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < index)
      yaml.report(
        [...at, 'parallel', name],
        `"${name}" cannot name a child.`,
        'Use up to 30 ASCII letters, digits, "_" and "-", and no name twice.',
      );
    const call = read(name, written);
    return call ? { name, ...call } : [];
  });
  return { role: NO_AGENT, parallel: children };
}

function checkOwnKeys(yaml: YamlFile, at: ValuePath, phase: WrittenPhase): void {
  const report = (key: string, message: string, remedy: string): void => yaml.report([...at, key], message, remedy);
  if (phase.parallel && phase.for_each)
    report('for_each', 'a phase has "parallel" or "for_each", not both.', 'Give each a phase of its own.');
  if (phase.advance === 'auto_if_empty')
    report('advance', 'a phase with children is never empty.', 'Use "auto" or "review".');
  const unwritten = phase.artifacts_out.find((name) => !phase.generated.includes(name));
  if (unwritten !== undefined)
    report(
      'artifacts_out',
      `no agent is there to write ${unwritten}.`,
      `List it in the child's workflow. Children's artifacts lie in ${childFolder(phase)}.`,
    );
  if (phase.for_each?.when) return;
  const isGiven = (key: string): boolean => [yaml.raw([...at, key]) ?? []].flat().some((value) => value !== false);
  const keys = [...AGENT_KEYS.filter(isGiven), ...((phase.role ?? NO_AGENT) === NO_AGENT ? [] : ['role'])];
  for (const key of keys)
    report(key, 'no agent works in a phase with children.', `Move "${key}" to the child's workflow.`);
  if (phase.writes.some((glob) => !glob.startsWith('!')))
    report(
      'writes',
      'a child writes what its own workflow allows.',
      'Move the globs there. Exclusions may stay, and bind every child.',
    );
}

function readItems({ names }: ConditionScope, at: ValuePath, { id, for_each }: WrittenPhase): string {
  const where = [...at, 'for_each', 'items'];
  const { path, phase: owner } = names.artifact(where, for_each?.items ?? '');
  const isList = isMarkdown(path) || /\.(json|ya?ml)$/i.test(path);
  if (owner !== undefined && (!isList || names.phases.indexOf(owner) >= names.phases.indexOf(id)))
    names.yaml.report(
      where,
      `"${path}" is not a Markdown, JSON or YAML file of an earlier phase.`,
      'Name one that is.',
    );
  if (isMarkdown(path) && for_each?.field !== undefined)
    names.yaml.report([...at, 'for_each', 'field'], "a Markdown file's items are its checkboxes.", 'Remove "field".');
  return path;
}

/** Any value that a placeholder can take must fit the child's input, so that starting the child cannot fail. */
function checkInputs(
  { names: { yaml }, inputs: own }: ConditionScope,
  at: ValuePath,
  given: Record<string, string>,
  child: Workflow,
  items?: string,
): void {
  const declared = child.inputs ?? {};
  for (const [name, input] of Object.entries(declared)) {
    if (input.default === undefined && !Object.hasOwn(given, name))
      yaml.report(at, `the input "${name}" of ${child.name} has no default.`, `Give it, as in "inputs: {${name}: …}".`);
  }
  for (const [name, text] of Object.entries(given)) {
    const [where, input] = [[...at, name], lookUp(declared, name)];
    yaml.checkName(where, `input of ${child.name} named`, name, Object.keys(declared));
    checkPlaceholders(yaml, Object.keys(own), where, text);
    const placeholders = [...text.matchAll(PLACEHOLDER)];
    for (const [whole, source, field] of placeholders) {
      if (source === 'item' && (items === undefined || (field !== undefined && isMarkdown(items))))
        yaml.report(
          where,
          `there is no ${whole} here.`,
          '{item} is for a "for_each", and {item.FIELD} for one over JSON or YAML.',
        );
    }
    const [[whole, source, field] = []] = placeholders;
    if (!input || (whole !== undefined && input.type === 'string' && !input.values)) continue;
    const passed = whole === text && source === 'inputs' ? lookUp(own, field) : undefined;
    const values = whole === undefined ? [text] : passed && choicesOf(passed);
    const isSameType =
      passed && !input.values && (passed.type === input.type || (passed.type === 'integer' && input.type === 'number'));
    if (!values && !isSameType)
      yaml.report(
        where,
        `"${text.slice(0, 80)}" may not fit the input.`,
        "Pass an input of the same type, or let the child's be any string.",
      );
    for (const value of values ?? []) readValue(yaml, where, input, String(value));
  }
}

/** The phases, each with the condition that a `for_each` implies for the phase that writes its items. */
export function withItemConditions(phases: Phase[]): Phase[] {
  return phases.map((phase) => {
    const implied = phases.flatMap(({ for_each }): Condition | [] => {
      if (!for_each || !coveredBy(artifactsOf(phase), for_each.items)) return [];
      const { isList } = itemConditions(for_each);
      const isAbsent: Condition = { kind: 'not', of: { kind: 'file_exists', file: for_each.items } };
      return phase.artifacts_out.includes(for_each.items) ? isList : { kind: 'any', of: [isList, isAbsent] };
    });
    return implied.length > 0 ? { ...phase, prerequisites: [...phase.prerequisites, ...implied] } : phase;
  });
}

/** Checks what needs the whole workflow: privacy, the globs that a phase shares with its children, and paths into their folders. */
export function checkChildren(yaml: YamlFile, workflow: Workflow): void {
  for (const [index, phase] of workflow.phases.entries()) {
    const at = ['phases', index];
    const { for_each } = phase;
    if (hasChildren(phase) && phase.private.some((name) => name.startsWith(childFolder(phase))))
      yaml.report(
        [...at, 'private'],
        "a child's artifacts are its own workflow's to hide.",
        'List them under "private" there.',
      );
    if (for_each && isPrivate(workflow, for_each.items))
      yaml.report(
        [...at, 'for_each', 'items'],
        `${for_each.items} is private, and each item becomes a child's task.`,
        'Name a public artifact.',
      );
    const globs = for_each?.when
      ? callsOf(phase).flatMap((call) => call.workflow.phases.flatMap(({ writes }) => writes))
      : [];
    const wider = globs.find(
      (glob) => !glob.startsWith('!') && !phase.writes.includes(glob) && !phase.writes.includes('**'),
    );
    if (wider !== undefined)
      yaml.report(
        [...at, 'for_each', 'when'],
        `the children may write "${wider}", and the phase's own agent may not.`,
        'Add it to "writes".',
      );
  }
  for (const { condition, path } of workflow.phases.some(hasChildren) ? conditionsWithPaths(workflow) : []) {
    const files = 'of' in condition ? [] : filesReadBy(condition);
    for (const file of files) {
      const known = readableIn(ownerOf(workflow, file), file);
      if (known) yaml.checkName(path, "child's artifact", file, known);
    }
  }
}

/** Undefined if a path is fine, and else what can be named in its phase's folder. Items are not known beforehand. */
function readableIn(phase: Phase | undefined, path: string, above = ''): string[] | undefined {
  if (!phase || !hasChildren(phase) || !path.startsWith(childFolder(phase)) || path === childFolder(phase))
    return undefined;
  const [, name = ''] = path.split('/');
  const child = phase.parallel && callOf(phase, name)?.workflow;
  const [folder, rest] = [childFolder(phase, name), path.slice(childFolder(phase, name).length)];
  if (child && path === folder) return undefined;
  if (child && ownerOf(child, rest) && !isPrivate(child, rest))
    return readableIn(ownerOf(child, rest), rest, above + folder);
  const inner = (phase.parallel ?? []).flatMap(({ name, workflow }) =>
    ['', ...workflow.phases.flatMap(artifactsOf).filter((one) => !isPrivate(workflow, one))].map(
      (one) => childFolder(phase, name) + one,
    ),
  );
  return [childFolder(phase), ...inner].map((one) => above + one);
}
