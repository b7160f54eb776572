import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { CALLBACK, checkOptions } from '../base/check-arguments.js';
import { realTarget } from '../base/fs/paths.js';
import { groupBy } from '../base/group-by.js';
import type { Problem } from '../input/problems.js';
import { describePath, type ValuePath } from '../input/zod-issues.js';
import { callPath, childFolder, workflowTree } from '../workflow/children.js';
import { describeCondition, leavesIn, leavesOf, typesReadBy } from '../workflow/condition.js';
import { openWorkflow } from '../workflow/load/extends.js';
import { COMPLETE, phaseOf, positionOf, type Workflow } from '../workflow/workflow.js';
import { DEFAULT_MAX_STATES, SearchBudget, withinBound } from './explorer/budget.js';
import { type DeadEnd, deadEnds } from './explorer/dead-ends.js';
import { OTHER_SUBJECT } from './explorer/domain.js';
import { exploreReachability, type Reachability, unattendedPath } from './explorer/reachability.js';
import { tiersOf } from './explorer/starts.js';
import { StateKeyBuilder } from './explorer/state-key.js';
import { describeSteps, type PathStep, skippedOn, stepsOf } from './explorer/state-path.js';
import { type StateNode, StateSpace } from './explorer/state-space.js';
import { Successors } from './explorer/successors.js';
import { fieldsAsText } from './fields-as-text.js';

const ERRORS = ['broken_invariant', 'dead_end', 'never_entered'] as const;
type Warning = 'empty_gate' | 'no_person' | 'unread_decision' | 'never_passed' | 'field_as_text' | 'bound';

/** An error or warning from `checkWorkflow`. */
export interface WorkflowFinding extends Problem {
  kind: (typeof ERRORS)[number] | Warning;
  severity: 'error' | 'warning';
  /** A shortest sequence of commands that shows it. */
  walk: string[];
  /** @internal A short name that distinguishes it from the other findings. */
  title: string;
  /** @internal The steps of `walk`, for writing it as a scenario. */
  pathSteps: PathStep[];
  /** @internal The workflow that they are steps of, which may be a child's. */
  workflowFile: string;
}

/** The result of `checkWorkflow`. */
export interface Exploration {
  /** Whether every state was explored, and none has an error. */
  proved: boolean;
  /** Whether the bound stopped the search. */
  bounded: boolean;
  states: number;
  findings: WorkflowFinding[];
}

/** Options of `checkWorkflow`. */
export interface CheckOptions {
  /** The number of states after which one search gives up. Default 100,000. */
  maxStates?: number;
  /** Called at each new state. */
  onProgress?(): void;
}

interface RawFinding {
  kind: WorkflowFinding['kind'];
  at: ValuePath;
  message: string;
  remedy: string;
  end?: StateNode;
}

/** Explores every state that a loaded workflow can reach, and then each of its children's workflows, once. */
export function checkWorkflow(
  { file, workflow, root = '.' }: { file: string; workflow: Workflow; root?: string },
  options: CheckOptions = {},
): Exploration {
  checkOptions(options, { maxStates: z.unknown(), onProgress: CALLBACK });
  const [, ...below] = new Map(workflowTree(workflow).map((one) => [one.source, one]));
  const all = [
    explore(file, workflow, options, false),
    ...below.map(([source = '', child]) => explore(resolve(realTarget(root), source), child, options, true)),
  ];
  const [bounded, findings] = [all.some((one) => one.bounded), all.flatMap((one) => one.findings)];
  const proved = !bounded && findings.every(({ severity }) => severity !== 'error');
  return { proved, bounded, states: all.reduce((sum, { states }) => sum + states, 0), findings };
}

/** A child needs no person of its own, since its parent may have one. */
function explore(
  file: string,
  workflow: Workflow,
  options: CheckOptions,
  isChild: boolean,
): Omit<Exploration, 'proved'> {
  const { maxStates = DEFAULT_MAX_STATES, onProgress } = options;
  const space = (): StateSpace => new StateSpace([workflow], new SearchBudget(maxStates, onProgress));
  const all = exploreReachability(space(), 'everything');
  const forward = exploreReachability(space(), 'forward');
  const ends = withinBound(() => deadEnds(space()));
  const unattended = isChild ? [] : withinBound(() => noPerson(space()));
  const bounded = !all.isComplete || !forward.isComplete || !ends || !unattended;
  const raw: RawFinding[] = [
    ...brokenInvariants(workflow, all),
    ...deadEndFindings(workflow, ends ?? []),
    ...(forward.isComplete ? [...neverEntered(workflow, forward), ...neverStarted(space(), forward)] : []),
    ...(all.isComplete ? trivialGates(workflow, all, ends ?? []) : []),
    ...(unattended ?? []),
    ...unreadDecisions(space(), all),
    ...fieldsAsText(workflow).map((finding): RawFinding => ({ kind: 'field_as_text', ...finding })),
  ];
  if (bounded) {
    const message = `the search stopped at its bound of ${maxStates} states, so the workflow is not proved.`;
    const remedy = 'Raise --max-states, or make later gates depend on fewer earlier phases.';
    raw.push({ kind: 'bound', at: [], message, remedy });
  }

  const yaml = raw.length > 0 ? openWorkflow(file) : undefined;
  const findings = raw.map(({ kind, at, end, ...text }): WorkflowFinding => {
    const severity = ERRORS.some((error) => error === kind) ? 'error' : 'warning';
    const pathSteps = stepsOf(end?.path);
    const subject = at[0] === 'phases' ? workflow.phases[Number(at[1])]?.id : at[1];
    return {
      kind,
      severity,
      file,
      ...yaml?.place(at),
      field: describePath(at) || undefined,
      ...text,
      walk: describeSteps(pathSteps),
      title: `${kind.replaceAll('_', ' ')} ${String(subject ?? '')}`.trim(),
      pathSteps,
      workflowFile: file,
    };
  });
  return { bounded, states: all.states, findings };
}

function tierPrefix(tiers: (string | undefined)[]): string {
  const names = [...new Set(tiers)].filter((tier) => tier !== undefined);
  return names.length === 0 ? '' : `in tier${names.length > 1 ? 's' : ''} ${names.join(', ')}, `;
}

function brokenInvariants(workflow: Workflow, { violations }: Reachability): RawFinding[] {
  const found = violations.flatMap((end) =>
    end.breach ? [{ end, ...end.breach, index: workflow.invariants.indexOf(end.breach.invariant) }] : [],
  );
  return groupBy(found, ({ index, phase }) => `${index} ${phase}`).map((group): RawFinding => {
    const [{ end, invariant, index, phase }] = group;
    const { before } = invariant;
    const reached = before === COMPLETE ? 'complete' : `reach ${before}`;
    return {
      kind: 'broken_invariant',
      at: ['invariants', index],
      message: `${tierPrefix(group.map(({ tier }) => tier))}a run would ${reached} with no person's approval of ${phase}.`,
      remedy: `Let no tier, skip, "when" or "advance" pass over the review of ${phase}, or give the invariant "tiers".`,
      end,
    };
  });
}

function deadEndFindings(workflow: Workflow, ends: DeadEnd[]): RawFinding[] {
  const blocked = ends.flatMap(({ route, claim }) => {
    const step = claim.path?.step;
    return step?.kind === 'command'
      ? [{ route, claim, phase: step.phase, reasons: step.reasons.join(' ').replace(/\s+/g, ' ') }]
      : [];
  });
  blocked.sort((a, b) => a.route.skipped.length - b.route.skipped.length || a.claim.cost - b.claim.cost);
  return groupBy(blocked, ({ phase, reasons }) => `${phase} ${reasons}`).map(
    ([{ route, claim, phase, reasons }]): RawFinding => {
      // A shortest path skips all that it can, so blame only the skips that the gate depends on.
      const relevant = skippedOn(stepsOf(claim.path)).filter((id) => reads(workflow, phase, id));
      const skipped = relevant.length > 0 ? relevant : route.skipped.map((skip) => skip.phase);
      const without = skipped.length > 0 ? `with ${skipped.join(', ')} skipped, ` : '';
      return {
        kind: 'dead_end',
        at: ['phases', positionOf(workflow, phase), 'prerequisites'],
        message: `${tierPrefix([route.tier])}${without}the run is stuck at ${phase} until a reviewer reopens a phase. ${reasons}`,
        remedy:
          relevant.length > 0
            ? `Allow for the skip, as with "any: [{phase_skipped: ${relevant.at(-1)}}, …]", or do not allow it.`
            : 'Require only what this phase or an earlier one can produce, with no contradiction.',
        end: claim,
      };
    },
  );
}

/** Whether the gate of one phase depends on the work of another. */
function reads(workflow: Workflow, gate: string | undefined, other: string): boolean {
  const leaves = phaseOf(workflow, gate).prerequisites.flatMap(leavesOf);
  return new StateKeyBuilder(workflow).readersOf(positionOf(workflow, other)).some((leaf) => leaves.includes(leaf));
}

/** A phase that no path even reaches is not reported: whatever stops those paths is the error. */
function neverEntered(workflow: Workflow, { entered, skipped }: Reachability): RawFinding[] {
  return workflow.phases.flatMap(({ id, when }, position): RawFinding[] => {
    const end = skipped.get(id);
    if (entered.has(id) || !end) return [];
    const byTier = Object.values(workflow.tiers).filter(({ skip }) => skip.includes(id)).length;
    const isWhen = when && (byTier === 0 || byTier < Object.keys(workflow.tiers).length);
    const why = isWhen ? `its "when" never holds (${describeCondition(when)})` : 'every tier skips it';
    const remedy = isWhen
      ? 'Let its "when" read what earlier phases produce, or remove the phase.'
      : 'Let a tier keep it, or remove it.';
    const at = ['phases', position, ...(isWhen ? ['when'] : [])];
    return [{ kind: 'never_entered', at, message: `no walk enters ${id}: ${why}.`, remedy, end }];
  });
}

function neverStarted({ workflow }: StateSpace, { entered, started }: Reachability): RawFinding[] {
  return workflow.phases.flatMap((phase, position) =>
    (phase.parallel ?? []).flatMap(({ name, when }): RawFinding | [] => {
      const end = entered.get(phase.id);
      if (!end || !when || started.has(childFolder(phase, name))) return [];
      const message = `no walk starts the child ${name}: its "when" never holds (${describeCondition(when)}).`;
      const remedy = 'Let its "when" read what earlier phases produce, or remove the child.';
      return { kind: 'never_entered', at: ['phases', position, ...callPath({ name }), 'when'], message, remedy, end };
    }),
  );
}

function trivialGates(workflow: Workflow, { passed, blocked }: Reachability, ends: DeadEnd[]): RawFinding[] {
  return workflow.phases.flatMap(({ id }, position): RawFinding[] => {
    const at = ['phases', position];
    const isDeadEnd = ends.some(({ claim }) => claim.path?.step.phase === id);
    if (passed.has(id) && !blocked.has(id)) {
      const message = `the gate of ${id} checks nothing: no claim is ever blocked there.`;
      const remedy = 'Give it "artifacts_out", or a prerequisite that can fail.';
      return [{ kind: 'empty_gate', at, message, remedy, end: passed.get(id) }];
    }
    if (passed.has(id) || !blocked.has(id) || isDeadEnd) return [];
    const message = `the gate of ${id} never holds, so a run gets past it only by skipping it.`;
    return [{ kind: 'never_passed', at, message, remedy: 'Correct its prerequisites.', end: blocked.get(id) }];
  });
}

function noPerson(space: StateSpace): RawFinding[] {
  return tiersOf(space).flatMap((tier): RawFinding[] => {
    const end = unattendedPath(space, tier);
    const message = `${tierPrefix([tier])}a run can complete with no person involved.`;
    const remedy = 'If that is not intended, have a person review a phase, and require it under "invariants".';
    const at = tier === undefined ? ['phases'] : ['tiers', tier];
    return end ? [{ kind: 'no_person', at, message, remedy, end }] : [];
  });
}

function unreadDecisions(space: StateSpace, { entered }: Reachability): RawFinding[] {
  const { workflow } = space;
  const read = leavesIn(workflow.phases).flatMap(typesReadBy);
  const unread = Object.entries(workflow.decisions).filter(([type]) => !read.includes(type));
  return unread.map(([type, phases]): RawFinding => {
    const [first] = phases.flatMap((id) => entered.get(id) ?? []).sort((a, b) => a.cost - b.cost);
    return {
      kind: 'unread_decision',
      at: ['decisions', type],
      message: `no condition reads the decision ${type}, so it has no effect on a run.`,
      remedy: `Add "decision_exists: ${type}" to a gate, or remove the type.`,
      end: first && withinBound(() => new Successors(space, 'forward').record(first, { type, subject: OTHER_SUBJECT })),
    };
  });
}
