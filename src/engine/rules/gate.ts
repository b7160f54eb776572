import { type Condition, describeCondition } from '../../workflow/condition.js';
import { seesReasons } from '../../workflow/privacy.js';
import { artifactsOf } from '../../workflow/workflow.js';
import type { CommandRun } from '../entries.js';
import type { Transaction } from '../transaction.js';
import { allOf, describeUnusable, type EvalContext, evaluate, exists } from './conditions.js';
import { brokenLocks, describeBrokenLock, hasLapsed, truncateList } from './locks.js';
import { clearReverted, describeViolation, openViolations } from './violations.js';

export interface GateResult {
  /** Empty if the gate holds. */
  reasons: string[];
  /** Present if the reasons are private. */
  summary?: string[];
  /** Whether a prerequisite is false and nothing holds the claim in place, so that `on_blocked` applies. */
  costsAttempt: boolean;
  commands: CommandRun[];
  /** Present if the gate holds and the phase's `review_if` calls for a person. */
  reviewBecause?: string;
}

/** What stops every claim, approval and skip: broken locks, and violations that stand. */
export function integrityProblems(tx: Transaction): string[] {
  clearReverted(tx);
  return truncateList([...brokenLocks(tx).map(describeBrokenLock), ...openViolations(tx).map(describeViolation)], 100);
}

/** Holds the current phase against everything that it needs in order to be left. */
export function evaluateGate(tx: Transaction): GateResult {
  const { workflow, state, facts, phase } = tx;
  const tampered = integrityProblems(tx);
  // No command runs on files that the agent had no right to change.
  if (state.violations.size > 0) return { reasons: tampered, costsAttempt: false, commands: [] };
  const exits = new Map<string, number>();
  const context: EvalContext = { workflow, state, facts, archived: [], exits };

  const ungenerated = phase.generated.length > 0 ? facts.generate(phase) : [];
  const findings = phase.prerequisites.map((condition) => ({ condition, ...evaluate(condition, context) }));
  const prerequisites = allOf(findings);
  const lapsed = [...state.decisions.values()].filter((one) => one.phase === phase.id && hasLapsed(one, tx));
  const unwritten = phase.artifacts_out.filter((name) => exists(name, context).holds !== true);
  const secrets = facts.secrets?.() ?? [];
  const obstacles = [
    ...tampered,
    ...ungenerated,
    ...secrets,
    ...unwritten.flatMap((name) => exists(name, context).reasons),
    ...truncateList(
      facts.artifacts(artifactsOf(phase)).flatMap((file) => (file.unusableBecause ? [describeUnusable(file)] : [])),
    ),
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
      ...findings.flatMap(({ holds, summary, condition }) =>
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

/** It quotes no reasons, since those may be private. One that cannot be evaluated calls for a person too. */
function reasonForReview(condition: Condition | undefined, context: EvalContext): string | undefined {
  const holds = condition && evaluate(condition, context).holds;
  if (!condition || holds === false) return undefined;
  return holds === true
    ? `A person must look, because ${describeCondition(condition)}.`
    : `A person must look, because it cannot be told whether ${describeCondition(condition)}.`;
}
