import type { Phase } from '../../workflow/workflow.js';
import { COMPLETE, type Invariant, invariantsFor, lookUp, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import { phaseState } from '../state.js';
import { Refusal } from '../transaction.js';

/** How a phase ahead is skipped by declaration, if it is. */
export function declaredSkip({ workflow, state }: Run, id: string): 'tier' | 'reviewer' | undefined {
  if (phaseState(state, id).wasReopened) return undefined;
  if (lookUp(workflow.tiers, state.tier)?.skip.includes(id)) return 'tier';
  return state.skip.includes(id) ? 'reviewer' : undefined;
}

/** The current phase and those after it, without the ones that are declared skipped. */
export function phasesAhead(run: Run): Phase[] {
  return run.workflow.phases
    .slice(positionOf(run.workflow, run.state.phase))
    .filter(({ id }) => !declaredSkip(run, id));
}

/** Refuses to reach a phase, or `complete`, while an approval that an invariant promises is lacking. */
export function requireInvariants({ workflow, state }: Run, target: string): void {
  for (const invariant of invariantsFor(workflow, state.tier)) {
    const lacking =
      invariant.before === target && invariant.approved.find((id) => phaseState(state, id).approval?.auto !== false);
    if (lacking) {
      const remedy = `A reviewer can reopen ${lacking} and approve it.`;
      const invariantViolation = { invariant, phase: lacking, tier: state.tier };
      throw new Refusal(
        'invariant',
        `${promise(invariant, lacking)}, and no such approval stands. ${remedy}`,
        invariantViolation,
      );
    }
  }
}

/** Refuses a skip that leaves the run bound for a phase that an invariant would then bar. */
export function requireSkipAllowed(run: Run, id: string): void {
  const { workflow, state } = run;
  for (const invariant of invariantsFor(workflow, state.tier)) {
    const { before, approved } = invariant;
    if (!approved.includes(id)) continue;
    const avoidable =
      before !== COMPLETE &&
      (declaredSkip(run, before) || (phaseOf(workflow, before).when && !phaseState(state, before).wasReopened));
    const invariantViolation = { invariant, phase: id, tier: state.tier };
    if (!avoidable) throw new Refusal('invariant', `Cannot skip ${id}. ${promise(invariant, id)}.`, invariantViolation);
  }
}

function promise({ before }: Invariant, phase: string): string {
  return `An invariant promises that a person approves ${phase} before ${before === COMPLETE ? 'the run is complete' : before}`;
}
