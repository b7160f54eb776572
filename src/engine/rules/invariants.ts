import { callsOf, workflowTree } from '../../workflow/children.js';
import type { Phase } from '../../workflow/workflow.js';
import {
  COMPLETE,
  type Invariant,
  invariantsFor,
  isFullyConfirmed,
  lookUp,
  phaseOf,
  positionOf,
} from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import { phaseState } from '../state.js';
import { Refusal } from '../transaction.js';

/** Whether the tier, or a reviewer at the start, chose to skip a phase. Reopening the phase overrides both. */
export function declaredSkip({ workflow, state }: Run, id: string): 'tier' | 'reviewer' | undefined {
  if (phaseState(state, id).wasReopened) return undefined;
  if (lookUp(workflow.tiers, state.tier)?.skip.includes(id)) return 'tier';
  return state.skip.includes(id) ? 'reviewer' : undefined;
}

/** The current phase and those after it, without the ones that are declared skipped. */
function phasesAhead(run: Run): Phase[] {
  const { workflow, state } = run;
  return workflow.phases.slice(positionOf(workflow, state.phase)).filter(({ id }) => !declaredSkip(run, id));
}

/** The phases ahead, and every phase of the children that those may start. */
export function phasesToWork(run: Run): Phase[] {
  return phasesAhead(run).flatMap((phase) => [
    phase,
    ...callsOf(phase).flatMap((call) => workflowTree(call.workflow).flatMap(({ phases }) => phases)),
  ]);
}

/** Whether a person approved a phase: at its review, or by confirming each of its files, as its gate required. */
export function isApprovedByPerson({ workflow, state }: Run, id: string): boolean {
  const { approval } = phaseState(state, id);
  return (
    approval !== undefined &&
    (!approval.auto || workflow.phases.some((phase) => phase.id === id && isFullyConfirmed(phase)))
  );
}

/** Refuses to reach a phase, or `complete`, without the approvals by a person that an invariant requires. */
export function requireInvariants({ workflow, state }: Run, target: string): void {
  for (const invariant of invariantsFor(workflow, state.tier)) {
    if (invariant.before !== target) continue;
    const phase = invariant.approved.find((id) => !isApprovedByPerson({ workflow, state }, id));
    if (!phase) continue;
    const remedy = `A reviewer can reopen ${phase} and approve it.`;
    const reason = `${describeInvariant(invariant, phase)}, and no such approval stands. ${remedy}`;
    throw new Refusal('invariant', reason, { invariant, phase, tier: state.tier });
  }
}

/** Refuses a skip if the run would then be certain to reach a phase that an invariant forbids. */
export function requireSkipAllowed(run: Run, id: string): void {
  const { workflow, state } = run;
  for (const invariant of invariantsFor(workflow, state.tier)) {
    const { before, approved } = invariant;
    if (!approved.includes(id)) continue;
    const avoidable =
      before !== COMPLETE &&
      (declaredSkip(run, before) || (phaseOf(workflow, before).when && !phaseState(state, before).wasReopened));
    if (avoidable) continue;
    const reason = `Cannot skip ${id}. ${describeInvariant(invariant, id)}.`;
    throw new Refusal('invariant', reason, { invariant, phase: id, tier: state.tier });
  }
}

function describeInvariant({ before }: Invariant, phase: string): string {
  return `An invariant promises that a person approves ${phase} before ${before === COMPLETE ? 'the run is complete' : before}`;
}
