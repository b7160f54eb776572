import { type Condition, describeCondition } from '../../workflow/condition.js';
import { seesReasons } from '../../workflow/privacy.js';
import { artifactsOf } from '../../workflow/workflow.js';
import type { CommandExit } from '../entries.js';
import { phaseState, unfinishedChildren } from '../state.js';
import type { Transaction } from '../transaction.js';
import { allOf, describeUnusable, type EvalContext, evaluate, exists } from './conditions.js';
import { brokenLocks, describeBrokenLock, hasLapsed, truncateList } from './locks.js';
import { clearReverted, describeViolation, openViolations } from './violations.js';

/** The outcome of evaluating a phase's gate. */
export interface GateResult {
  /** Empty if the gate passes. */
  reasons: string[];
  /** Present if the reasons are private. */
  summary?: string[];
  /** Whether `on_blocked` applies: a prerequisite is false, and no lock, artifact or secret is a problem too. */
  costsAttempt: boolean;
  commands: CommandExit[];
  /** Present if the gate passes and the phase's `review_if` calls for a person. */
  reviewBecause?: string;
}

/** Blocks the command if a lock is broken, a violation is open or git is in the middle of something, and returns whether it did. */
export function blockIfTampered(tx: Transaction): boolean {
  const problems = integrityProblems(tx);
  if (problems.length > 0) tx.block(problems);
  return problems.length > 0;
}

function integrityProblems(tx: Transaction): string[] {
  clearReverted(tx);
  const [locks, violations] = [brokenLocks(tx).map(describeBrokenLock), openViolations(tx).map(describeViolation)];
  return truncateList([...(tx.facts.gitProblems?.() ?? []), ...locks, ...violations], 100);
}

function childProblems({ state, facts, phase }: Transaction): string[] {
  const { children, itemErrors } = phaseState(state, phase.id);
  if (!children) return [];
  if (itemErrors)
    return [...itemErrors, `So ${phase.id} has no items. A reviewer can reopen the phase that lists them.`];
  const unfinished = unfinishedChildren(state);
  return unfinished.length > 0 ? truncateList(facts.unfinished(unfinished)) : [];
}

/** Checks all that the current phase needs in order to pass: locks, violations, children, artifacts and prerequisites. */
export function evaluateGate(tx: Transaction): GateResult {
  const { workflow, state, facts, phase } = tx;
  const tampered = integrityProblems(tx);
  // No command runs on files that the agent had no right to change, or that are not the run's.
  if (state.violations.size > 0 || facts.gitProblems?.().length)
    return { reasons: tampered, costsAttempt: false, commands: [] };
  const waiting = childProblems(tx);
  if (waiting.length > 0) return { reasons: [...tampered, ...waiting], costsAttempt: false, commands: [] };
  const exits = new Map<string, number>();
  const context: EvalContext = { workflow, state, facts, archived: [], exits };

  const generationErrors = phase.generated.length > 0 ? facts.generate(phase) : [];
  const results = phase.prerequisites.map((condition) => ({ condition, ...evaluate(condition, context) }));
  const prerequisites = allOf(results);
  const lapsed = [...state.decisions.values()].filter((one) => one.phase === phase.id && hasLapsed(one, tx));
  const unwritten = phase.artifacts_out.filter((name) => exists(name, context).holds !== true);
  const secrets = facts.secrets?.() ?? [];
  const unusable = facts.artifacts(artifactsOf(phase)).filter((file) => file.unusableBecause);
  const obstacles = [
    ...tampered,
    ...generationErrors,
    ...secrets,
    ...unwritten.flatMap((name) => exists(name, context).reasons),
    ...truncateList(unusable.map(describeUnusable)),
  ];
  const lapses = lapsed.map(
    ({ artifact, type }) =>
      `${artifact} has changed since it was confirmed, so the decision ${type} has lapsed. Have it confirmed again or retracted, or put the file back.`,
  );

  const reasons = [...new Set([...obstacles, ...lapses, ...prerequisites.reasons])];
  if (prerequisites.holds !== true && reasons.length === 0) reasons.push('A prerequisite does not hold.');
  const summarize = (): string[] => {
    const known = [
      ...tampered,
      ...secrets,
      ...unwritten.map((name) => `${name} is missing, empty or unusable.`),
      ...results.flatMap(({ holds, summary, condition }) =>
        holds === true ? [] : (summary ?? [`It must be so that ${describeCondition(condition)}.`]),
      ),
    ];
    return known.length > 0 ? known : ['The gate did not hold, for reasons that are private.'];
  };
  const reviewBecause = reasons.length === 0 ? reasonForReview(phase.review_if, context) : undefined;
  return {
    reasons,
    reviewBecause,
    summary: reasons.length === 0 || seesReasons(workflow, phase) ? undefined : summarize(),
    costsAttempt: obstacles.length === 0 && prerequisites.holds === false,
    commands: reasons.length > 0 ? [] : [...exits].map(([command, exit]) => ({ command, exit, tree: facts.tree() })),
  };
}

/** Why `review_if` calls for a person, as it also does if unknown. Its reasons may be private, so are not quoted. */
export function reasonForReview(condition: Condition | undefined, context: EvalContext): string | undefined {
  const holds = condition && evaluate(condition, context).holds;
  if (!condition || holds === false) return undefined;
  return holds === true
    ? `A person must look, because ${describeCondition(condition)}.`
    : `A person must look, because it cannot be told whether ${describeCondition(condition)}.`;
}
