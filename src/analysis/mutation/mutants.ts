import { isMapping, type ValuePath, valueAt } from '../../input/zod-issues.js';
import { coverageKey, type RunReport } from '../../scenario/run/run-report.js';
import { describeCondition } from '../../workflow/condition.js';
import { type ConditionAtPath, conditionsWithPaths } from '../../workflow/condition-paths.js';
import { NO_AGENT, type Phase, positionOf, type Workflow } from '../../workflow/workflow.js';

const EVERYTHING = '**';

/** One way to weaken a workflow. */
export interface Mutant {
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
    | 'attempts';
  at: ValuePath;
  /** A few words that tell it from the others of its kind, after its phase or tier. */
  detail?: string | number;
  /** What is so in the mutant: "design needs no review". */
  change: string;
  /** Edits the values of the file, so that the mutant is loaded as a person's own edit would be. */
  alter(source: unknown): void;
  /** Whether a scenario that did this gets to the change at all. */
  isCoveredBy(account: Pick<RunReport, 'tier' | 'marks'>): boolean;
  /** The mark of the scenarios that are most likely to notice. */
  hint: string;
}

/** In the order of the phases, and then of the tiers. */
export function mutantsOf(workflow: Workflow): Mutant[] {
  const conditions = conditionsWithPaths(workflow);
  return [
    ...workflow.phases.flatMap((phase, position) => {
      const at = ['phases', position];
      const gateMutants = [
        ...artifactMutants(phase, at),
        ...conditions.filter((one) => one.phase === phase).flatMap(conditionMutants),
        ...reviewMutants(phase, at),
        ...reopenMutants(workflow, phase, at),
      ];
      const isCoveredBy: Mutant['isCoveredBy'] = ({ marks }) => marks.includes(coverageKey.phase(phase.id));
      return [
        withoutPhase(phase, at),
        ...writesMutants(phase, at),
        ...gateMutants.map((one) => ({ ...one, isCoveredBy })),
      ];
    }),
    ...Object.keys(workflow.tiers).flatMap((tier) => tierMutants(workflow, tier)),
  ];
}

/** Fit to name a folder: "design section Risks". */
export function titleOf({ at: [section, key], kind, detail = '' }: Mutant, { phases }: Workflow): string {
  return section === 'tiers'
    ? `tier ${String(key)} ${kind.slice('tier_'.length)} ${detail}`
    : `${phases[Number(key)]?.id} ${kind} ${detail}`;
}

type GateMutant = Omit<Mutant, 'isCoveredBy'>;

/** A generated artifact is written at each claim, so no scenario can withhold it. */
function artifactMutants({ id, artifacts_out, generated }: Phase, phase: ValuePath): GateMutant[] {
  const source = [...artifacts_out.entries()].filter(([, file]) => !generated.includes(file));
  return source.map(([index, file]) => ({
    kind: 'artifact',
    at: [...phase, 'artifacts_out', index],
    detail: file,
    change: `${id} need not produce ${file}`,
    alter(source) {
      remove(source, this.at);
      append(source, [...phase, 'artifacts_optional'], file);
    },
    hint: coverageKey.outcome(id, 'blocked'),
  }));
}

/** Under `not`, and in a `when`, these changes would make the workflow stricter. */
function conditionMutants({ condition, phase: { id }, path, name, parent }: ConditionAtPath): GateMutant[] {
  if (path.includes('not') || path.includes('when')) return [];
  if (path.includes('review_if')) return reviewIfMutants({ condition, path, name, parent }, id);
  const hint = coverageKey.condition(name, false);
  const removal = (kind: Mutant['kind'], at: ValuePath, change: string): GateMutant => ({
    kind,
    at,
    change,
    hint,
    alter: (source) => remove(source, at),
  });
  const mutants: GateMutant[] = [];
  if (!parent || (parent.kind === 'all' && parent.of.length > 1))
    mutants.push({
      ...removal('prerequisite', path, `${id} no longer requires that ${describeCondition(condition)}`),
      detail: condition.kind,
    });
  if (condition.kind === 'file_has_sections' && condition.headings.length > 1) {
    for (const [index, heading] of condition.headings.entries()) {
      const change = `${id} no longer requires the section "${heading}" in ${condition.file}`;
      mutants.push({ ...removal('section', [...path, condition.kind, index + 1], change), detail: heading });
    }
  }
  if (condition.kind === 'all' && condition.of.length > 1) {
    const change = `${id} requires only that ${describeCondition({ ...condition, kind: 'any' })}`;
    const alter = (source: unknown): void => put(source, path, { any: valueAt(source, [...path, 'all']) });
    mutants.push({ kind: 'all', at: path, change, hint, alter });
  }
  return mutants;
}

/** It calls for a person less often if it is gone, if an `any` loses a part, or if an `any` becomes an `all`. */
function reviewIfMutants({ condition, path, name, parent }: Omit<ConditionAtPath, 'phase'>, id: string): GateMutant[] {
  const common = { kind: 'review_if', at: path, hint: coverageKey.condition(name, true) } as const;
  const mutants: GateMutant[] = [];
  if (!parent || (parent.kind === 'any' && parent.of.length > 1)) {
    const alter = (source: unknown): void => (parent ? remove(source, path) : put(source, path, undefined));
    mutants.push({
      ...common,
      detail: condition.kind,
      change: `${id} no longer goes to a person if ${describeCondition(condition)}`,
      alter,
    });
  }
  if (condition.kind === 'any' && condition.of.length > 1) {
    const alter = (source: unknown): void => put(source, path, { all: valueAt(source, [...path, 'any']) });
    mutants.push({
      ...common,
      detail: 'all',
      change: `${id} goes to a person only if ${describeCondition({ ...condition, kind: 'all' })}`,
      alter,
    });
  }
  return mutants;
}

function reviewMutants({ id, advance }: Phase, phase: ValuePath): GateMutant[] {
  const at = [...phase, 'advance'];
  const alter = (source: unknown): void => put(source, at, 'auto');
  return advance === 'auto'
    ? []
    : [{ kind: 'review', at, change: `${id} needs no review`, alter, hint: coverageKey.review(id) }];
}

/** Each way back that the phase declares is moved by one phase, and its attempts by one, in both directions. */
function reopenMutants(workflow: Workflow, { id, on_changes, on_blocked }: Phase, phase: ValuePath): GateMutant[] {
  const setting = (
    kind: Mutant['kind'],
    at: ValuePath,
    value: string | number,
    change: string,
    hint: string,
  ): GateMutant => ({
    kind,
    at,
    detail: value,
    change,
    hint,
    alter: (source) => put(source, at, value),
  });
  const moved = (key: ValuePath, target: string, cause: string, via: 'changes' | 'blocked'): GateMutant[] =>
    [-1, 1].flatMap((by) => {
      const position = positionOf(workflow, target) + by;
      const other = position <= positionOf(workflow, id) ? workflow.phases[position]?.id : undefined;
      const change = `${cause} ${id} goes back to ${other}, not ${target}`;
      return other === undefined
        ? []
        : setting('way_back', [...phase, ...key], other, change, coverageKey.wayBack(id, via));
    });
  const mutants = on_changes === id ? [] : moved(['on_changes'], on_changes, 'a request for changes to', 'changes');
  if (!on_blocked) return mutants;
  const { reopen, attempts } = on_blocked;
  const recounted = [attempts - 1, attempts + 1].flatMap((other) => {
    const change = `${id} halts the run at attempt ${other}, not ${attempts}`;
    const at = [...phase, 'on_blocked', 'attempts'];
    return other < 1 ? [] : setting('attempts', at, other, change, coverageKey.wayBack(id, 'halted'));
  });
  return [...mutants, ...moved(['on_blocked', 'reopen'], reopen, 'a blocked claim of', 'blocked'), ...recounted];
}

function writesMutants({ id, role, writes }: Phase, phase: ValuePath): Mutant[] {
  if (role === NO_AGENT) return [];
  const at = [...phase, 'writes'];
  const common = { kind: 'writes', isCoveredBy: () => true, hint: coverageKey.outcome(id, 'refused') } as const;
  const mutants = writes.flatMap((glob, index): Mutant[] => {
    const alter = (source: unknown): void => remove(source, [...at, index]);
    const change = `the agent is not kept from ${glob.slice(1)} in ${id}`;
    return glob.startsWith('!') ? [{ ...common, at: [...at, index], change, alter }] : [];
  });
  const alter = (source: unknown): void => append(source, at, EVERYTHING);
  const anywhere = { ...common, at, change: `the agent may write anywhere in ${id}`, alter };
  return writes.includes(EVERYTHING) ? mutants : [anywhere, ...mutants];
}

/** It leaves the lists of tiers and decisions too. Any other mention of it makes a mutant that does not load. */
function withoutPhase({ id }: Phase, at: ValuePath): Mutant {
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
  return {
    kind: 'phase',
    at,
    change: `there is no phase ${id}`,
    alter,
    isCoveredBy: () => true,
    hint: coverageKey.phase(id),
  };
}

function tierMutants({ phases, tiers }: Workflow, name: string): Mutant[] {
  const added = (key: 'skip' | 'auto_approve', id: string, change: string, hint: string): Mutant[] => {
    const at = ['tiers', name, key];
    const alter = (source: unknown): void => append(source, at, id);
    const mutant = { at, detail: id, change: `tier ${name} ${change}`, alter, hint };
    return tiers[name]?.[key].includes(id)
      ? []
      : [{ kind: `tier_${key}`, ...mutant, isCoveredBy: ({ tier }) => tier === name }];
  };
  return phases.flatMap(({ id, advance }) => [
    ...added('skip', id, `skips ${id}`, coverageKey.phase(id)),
    ...(advance === 'auto' || tiers[name]?.skip.includes(id)
      ? []
      : added('auto_approve', id, `needs no review of ${id}`, coverageKey.review(id))),
  ]);
}

/** A mapping that was left blank is made on the way. */
function put(source: unknown, path: ValuePath, value: unknown): void {
  const [above, key = ''] = [path.slice(0, -1), path.at(-1)];
  const parent = valueAt(source, above);
  if (isMapping(parent) || Array.isArray(parent)) Reflect.set(parent, key, value);
  else put(source, above, { [key]: value });
}

function append(source: unknown, path: ValuePath, item: string): void {
  put(source, path, [valueAt(source, path) ?? [], item].flat());
}

function remove(source: unknown, path: ValuePath): void {
  const items = valueAt(source, path.slice(0, -1));
  if (Array.isArray(items)) items.splice(Number(path.at(-1)), 1);
}
