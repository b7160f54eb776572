import { valueAt } from '../../input/value-at.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { coverageKey } from '../../scenario/run/run-report.js';
import { describeCondition, inputsTestedIn } from '../../workflow/condition.js';
import { type ConditionAtPath, conditionsWithPaths } from '../../workflow/condition-paths.js';
import { choicesOf } from '../../workflow/inputs.js';
import { NO_AGENT, type Phase, positionOf, type Workflow } from '../../workflow/workflow.js';
import { append, appending, put, remove, removing, renaming, setting } from './edits.js';

const EVERYTHING = '**';

/** One change that weakens a workflow. */
export interface WorkflowMutant {
  kind:
    | 'prerequisite'
    | 'section'
    | 'artifact'
    | 'phase'
    | 'review'
    | 'review_if'
    | 'all'
    | 'tier_skip'
    | 'tier_auto_approve'
    | 'way_back'
    | 'writes'
    | 'attempts'
    | 'child'
    | 'for_each'
    | 'review_rounds'
    | 'keep_drafts'
    | 'keep_label'
    | 'appends'
    | 'input';
  at: ValuePath;
  /** Distinguishes it from other mutants of its kind in the same phase or tier. */
  detail?: string | number;
  /** What is true of the mutant, such as "design needs no review". */
  change: string;
  /** Edits the parsed YAML, so that the mutant is loaded in the same way as a person's edit. */
  alter(source: unknown): void;
  /** Whether a scenario with this coverage reaches the change at all. */
  isCoveredBy(covered: string[]): boolean;
  /** The coverage key of the scenarios that are most likely to kill it. */
  hint: string;
}

/** Every mutant of a workflow, in the order of its phases, its tiers and its inputs. */
export function mutantsOf(workflow: Workflow): WorkflowMutant[] {
  const conditions = conditionsWithPaths(workflow);
  return [
    ...workflow.phases.flatMap((phase, position) => {
      const at = ['phases', position];
      const gateMutants = [
        ...artifactMutants(phase, at),
        ...conditions.filter((one) => one.phase === phase).flatMap(conditionMutants),
        ...reviewMutants(phase, at),
        ...reopenMutants(workflow, phase, at),
        ...childMutants(phase, at),
        ...optionMutants(phase, at),
      ];
      const isCoveredBy: WorkflowMutant['isCoveredBy'] = (covered) => covered.includes(coverageKey.phase(phase.id));
      return [
        withoutPhase(phase, at),
        ...writesMutants(phase, at),
        // A `for_each` also adds a condition to the gate of the phase that lists its items.
        ...gateMutants.map((one) => ({ ...one, isCoveredBy: one.kind === 'for_each' ? () => true : isCoveredBy })),
      ];
    }),
    ...Object.keys(workflow.tiers).flatMap((tier) => tierMutants(workflow, tier)),
    ...inputMutants(workflow),
  ];
}

/** A title from which to name a folder, such as "design section Risks". */
export function titleOf({ at: [section, key], kind, detail = '' }: WorkflowMutant, { phases }: Workflow): string {
  if (section === 'inputs') return `input ${String(key)} ${detail}`;
  return section === 'tiers'
    ? `tier ${String(key)} ${kind.slice('tier_'.length)} ${detail}`
    : `${phases[Number(key)]?.id} ${kind} ${detail}`;
}

type GateMutant = Omit<WorkflowMutant, 'isCoveredBy'>;

/** A generated artifact is written at each claim, so no scenario can withhold it. */
function artifactMutants({ id, artifacts_out, generated }: Phase, phase: ValuePath): GateMutant[] {
  return artifacts_out.flatMap((file, index): GateMutant[] => {
    if (generated.includes(file)) return [];
    const at = [...phase, 'artifacts_out', index];
    const alter = (source: unknown): void => {
      remove(source, at);
      append(source, [...phase, 'artifacts_optional'], file);
    };
    const change = `${id} need not produce ${file}`;
    return [{ kind: 'artifact', at, detail: file, change, alter, hint: coverageKey.outcome(id, 'blocked') }];
  });
}

/** Conditions under `not` or in a `when` are left alone, because these changes would make the workflow stricter. */
function conditionMutants(located: ConditionAtPath): GateMutant[] {
  const { condition, phase, path, name, parent } = located;
  if (path.includes('not') || path.includes('when')) return [];
  if (path.includes('review_if')) return reviewIfMutants(located);
  const hint = coverageKey.condition(name, false);
  const mutants: GateMutant[] = [];
  if (!parent || (parent.kind === 'all' && parent.of.length > 1)) {
    const change = `${phase.id} no longer requires that ${describeCondition(condition)}`;
    mutants.push({ kind: 'prerequisite', ...removing(path), detail: condition.kind, change, hint });
  }
  if (condition.kind === 'file_has_sections' && condition.headings.length > 1) {
    for (const [index, heading] of condition.headings.entries()) {
      const change = `${phase.id} no longer requires the section "${heading}" in ${condition.file}`;
      const at = [...path, condition.kind, index + 1];
      mutants.push({ kind: 'section', ...removing(at), detail: heading, change, hint });
    }
  }
  if (condition.kind === 'all' && condition.of.length > 1) {
    const change = `${phase.id} requires only that ${describeCondition({ ...condition, kind: 'any' })}`;
    mutants.push({ kind: 'all', ...renaming(path, 'all', 'any'), change, hint });
  }
  return mutants;
}

/** `review_if` holds less often if it is removed, if an `any` loses a part, or if an `any` becomes an `all`. */
function reviewIfMutants({ condition, phase: { id }, path, name, parent }: ConditionAtPath): GateMutant[] {
  const hint = coverageKey.condition(name, true);
  const mutants: GateMutant[] = [];
  if (!parent || (parent.kind === 'any' && parent.of.length > 1)) {
    const change = `${id} no longer goes to a person if ${describeCondition(condition)}`;
    const edit = parent ? removing(path) : setting(path, undefined);
    mutants.push({ kind: 'review_if', ...edit, detail: condition.kind, change, hint });
  }
  if (condition.kind === 'any' && condition.of.length > 1) {
    const change = `${id} goes to a person only if ${describeCondition({ ...condition, kind: 'all' })}`;
    mutants.push({ kind: 'review_if', ...renaming(path, 'any', 'all'), detail: 'all', change, hint });
  }
  return mutants;
}

function reviewMutants({ id, advance }: Phase, phase: ValuePath): GateMutant[] {
  if (advance === 'auto') return [];
  const change = `${id} needs no review`;
  return [{ kind: 'review', ...setting([...phase, 'advance'], 'auto'), change, hint: coverageKey.review(id) }];
}

/** Moves each `on_changes` and `on_blocked` target by one phase, and the attempts by one, in both directions. */
function reopenMutants(workflow: Workflow, { id, on_changes, on_blocked }: Phase, phase: ValuePath): GateMutant[] {
  const moved = (key: ValuePath, target: string, cause: string, via: 'changes' | 'blocked'): GateMutant[] =>
    [-1, 1].flatMap((by) => {
      const position = positionOf(workflow, target) + by;
      const other = position <= positionOf(workflow, id) ? workflow.phases[position]?.id : undefined;
      if (other === undefined) return [];
      const change = `${cause} ${id} goes back to ${other}, not ${target}`;
      const hint = coverageKey.wayBack(id, via);
      return { kind: 'way_back', ...setting([...phase, ...key], other), detail: other, change, hint };
    });
  const mutants = on_changes === id ? [] : moved(['on_changes'], on_changes, 'a request for changes to', 'changes');
  if (!on_blocked) return mutants;
  const { reopen, attempts } = on_blocked;
  mutants.push(...moved(['on_blocked', 'reopen'], reopen, 'a blocked claim of', 'blocked'));
  for (const other of [attempts - 1, attempts + 1].filter((count) => count > 0)) {
    const change = `${id} halts the run at attempt ${other}, not ${attempts}`;
    const edit = setting([...phase, 'on_blocked', 'attempts'], other);
    mutants.push({ kind: 'attempts', ...edit, detail: other, change, hint: coverageKey.wayBack(id, 'halted') });
  }
  return mutants;
}

function childMutants({ id, parallel = [], for_each }: Phase, phase: ValuePath): GateMutant[] {
  if (for_each) {
    const change = `${id} starts no child for the items of ${for_each.items}`;
    return [{ kind: 'for_each', ...removing([...phase, 'for_each']), change, hint: coverageKey.child(id) }];
  }
  return parallel.map(({ name }) => {
    const edit = removing([...phase, 'parallel', ...(parallel.length > 1 ? [name] : [])]);
    return {
      kind: 'child',
      ...edit,
      detail: name,
      change: `${id} has no child ${name}`,
      hint: coverageKey.child(id, name),
    };
  });
}

function optionMutants(
  { id, review_rounds, keep_drafts, keep_label, appends = [] }: Phase,
  phase: ValuePath,
): GateMutant[] {
  const mutants = appends.map((file, index): GateMutant => {
    const [change, hint] = [`${id} cannot append to ${file}`, coverageKey.appended(id, file)];
    return { kind: 'appends', ...removing([...phase, 'appends', index]), detail: file, change, hint };
  });
  for (const other of review_rounds ? [review_rounds - 1, review_rounds + 1].filter((count) => count > 0) : []) {
    const change = `${id} halts the run at request for changes ${other}, not ${review_rounds}`;
    const edit = setting([...phase, 'review_rounds'], other);
    mutants.push({ kind: 'review_rounds', ...edit, detail: other, change, hint: coverageKey.wayBack(id, 'rounds') });
  }
  const without = (kind: 'keep_drafts' | 'keep_label', change: string, hint: string): number =>
    mutants.push({ kind, ...removing([...phase, kind]), change, hint });
  if (keep_drafts) without('keep_drafts', `going back from ${id} keeps no drafts`, coverageKey.wayBack(id, 'changes'));
  if (keep_label) without('keep_label', `${id} sets a label of its own`, coverageKey.phase(id));
  return mutants;
}

/** Gives each other default to an input that a condition reads. */
function inputMutants({ inputs = {}, phases }: Workflow): WorkflowMutant[] {
  const read = inputsTestedIn(phases);
  return Object.entries(inputs).flatMap(([name, input]) =>
    (input.default !== undefined && read.includes(name) ? (choicesOf(input) ?? []).slice(1) : []).map(
      (value): WorkflowMutant => ({
        kind: 'input',
        ...setting(['inputs', name, 'default'], String(value)),
        detail: String(value),
        change: `the input ${name} is ${value} by default, not ${input.default}`,
        isCoveredBy: () => true,
        hint: '',
      }),
    ),
  );
}

function writesMutants({ id, role, writes }: Phase, phase: ValuePath): WorkflowMutant[] {
  if (role === NO_AGENT) return [];
  const at = [...phase, 'writes'];
  const common = { kind: 'writes', isCoveredBy: () => true, hint: coverageKey.outcome(id, 'refused') } as const;
  const mutants = writes.flatMap((glob, index): WorkflowMutant[] => {
    const change = `${id} no longer excludes ${glob.slice(1)} from its writes`;
    return glob.startsWith('!') ? [{ ...common, ...removing([...at, index]), change }] : [];
  });
  const anywhere = { ...common, ...appending(at, EVERYTHING), change: `the agent may write anywhere in ${id}` };
  return writes.includes(EVERYTHING) ? mutants : [anywhere, ...mutants];
}

/** The phase is also removed from tiers and decisions. Any other mention of it makes the mutant unloadable. */
function withoutPhase({ id }: Phase, at: ValuePath): WorkflowMutant {
  const alter = (source: unknown): void => {
    const keysOf = (key: string): string[] => Object.keys(valueAt(source, [key]) ?? {});
    const lists = [
      ...keysOf('tiers').flatMap((tier) => ['skip', 'auto_approve'].map((key) => ['tiers', tier, key])),
      ...keysOf('decisions').map((type) => ['decisions', type]),
    ];
    for (const path of lists) {
      const ids = valueAt(source, path);
      const others = Array.isArray(ids) ? ids.filter((other) => String(other) !== id) : undefined;
      if (others) put(source, path, others);
    }
    remove(source, at);
  };
  const change = `there is no phase ${id}`;
  return { kind: 'phase', at, change, alter, isCoveredBy: () => true, hint: coverageKey.phase(id) };
}

function tierMutants({ phases, tiers }: Workflow, name: string): WorkflowMutant[] {
  const added = (key: 'skip' | 'auto_approve', id: string, change: string, hint: string): WorkflowMutant[] => {
    if (tiers[name]?.[key].includes(id)) return [];
    const mutant = { ...appending(['tiers', name, key], id), detail: id, change: `tier ${name} ${change}`, hint };
    return [{ kind: `tier_${key}`, ...mutant, isCoveredBy: (covered) => covered.includes(coverageKey.tier(name)) }];
  };
  return phases.flatMap(({ id, advance }) => [
    ...added('skip', id, `skips ${id}`, coverageKey.phase(id)),
    ...(advance === 'auto' || tiers[name]?.skip.includes(id)
      ? []
      : added('auto_approve', id, `needs no review of ${id}`, coverageKey.review(id))),
  ]);
}
