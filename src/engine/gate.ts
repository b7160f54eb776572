import { artifactsOf } from '../workflow/workflow.js';
import { describeFault, evaluate, exists, type Trial, together } from './conditions.js';
import type { CommandRun } from './entries.js';
import { brokenLocks, describeBrokenLock, hasLapsed, someOf } from './evidence.js';
import type { Turn } from './turn.js';

export interface Gate {
  /** Empty if the gate holds. */
  reasons: string[];
  /** Whether a prerequisite is false and nothing holds the claim in place, so that `on_blocked` applies. */
  costsAttempt: boolean;
  commands: CommandRun[];
}

export function lockReasons(turn: Turn): string[] {
  return someOf(brokenLocks(turn).map(describeBrokenLock), 100);
}

/** Holds the current phase against everything that it needs in order to be left. */
export function testGate(turn: Turn): Gate {
  const { workflow, state, facts, phase } = turn;
  const exits = new Map<string, number>();
  const trial: Trial = { workflow, state, facts, gone: [], exits };

  const ungenerated = phase.generated.length > 0 ? facts.generate(phase) : [];
  const prerequisites = together(phase.prerequisites.map((condition) => evaluate(condition, trial)));
  const lapsed = [...state.decisions.values()].filter((one) => one.phase === phase.id && hasLapsed(one, turn));
  const obstacles = [
    ...lockReasons(turn),
    ...ungenerated,
    ...together(phase.artifacts_out.map((name) => exists(name, trial))).reasons,
    ...someOf(facts.artifacts(artifactsOf(phase)).flatMap((file) => (file.fault ? [describeFault(file)] : []))),
  ];
  const lapses = lapsed.map(
    ({ artifact, type }) =>
      `${artifact} has changed since it was confirmed, so the decision ${type} has lapsed. Have it confirmed again or retracted, or put the file back.`,
  );

  const reasons = [...new Set([...obstacles, ...lapses, ...prerequisites.reasons])];
  if (prerequisites.holds !== true && reasons.length === 0) reasons.push('A prerequisite does not hold.');
  return {
    reasons,
    costsAttempt: obstacles.length === 0 && prerequisites.holds === false,
    commands: reasons.length > 0 ? [] : [...exits].map(([command, exit]) => ({ command, exit, tree: facts.tree() })),
  };
}
