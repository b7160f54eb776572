import { artifactsOf, lookUp, type Phase, phasesThrough, type Workflow } from '../../workflow/workflow.js';
import type { RepinCommand } from '../commands.js';
import { requireInvariants } from '../rules/invariants.js';
import { phaseState } from '../state.js';
import { Refusal, type Transaction } from '../transaction.js';

/** Moves an open run to another version of its workflow, which is the transaction's. The current phase begins again. */
export function repin(tx: Transaction, old: Workflow, { workflow, settings, note }: RepinCommand): void {
  tx.require('move to the new workflow', 'working', 'awaiting_review', 'halted');
  const { state, actor } = tx;
  const reason = whyHistoryDoesNotFit(tx, old);
  if (reason)
    throw new Refusal('not_allowed', `The run's history does not fit the new workflow: ${reason}. Start a new run.`);
  for (const { id } of phasesThrough(workflow, state.phase))
    if (!phaseState(state, id).skipped) requireInvariants(tx, id);
  const { id: phase } = tx.phase;
  tx.record({ event: 'run.repinned', phase, actor, workflow, settings, note: note || undefined });
  if (state.review) tx.record({ event: 'review.withdrawn', phase });
  if (state.status === 'working') tx.record({ event: 'phase.entered', phase });
}

function whyHistoryDoesNotFit({ workflow, state }: Transaction, old: Workflow): string | undefined {
  if (workflow.artifacts_dir !== old.artifacts_dir) return 'its artifacts_dir differs';
  if (state.tier !== undefined && !lookUp(workflow.tiers, state.tier)) return `it has no tier ${state.tier}`;
  const filesOf = (phase: Phase): string => JSON.stringify([artifactsOf(phase), phase.private]);
  const ticksOf = ({ phases }: Workflow): string => JSON.stringify(phases.flatMap(({ ticks }) => ticks));
  for (const [at, phase] of phasesThrough(old, state.phase).entries()) {
    const now = workflow.phases[at];
    if (now?.id !== phase.id) return `the run has been through ${phase.id}, where it now has ${now?.id ?? 'no phase'}`;
    const locks = phaseState(state, phase.id).approval?.locks;
    if (locks && filesOf(now) !== filesOf(phase)) return `${phase.id} was approved with other artifacts`;
    if (locks?.length && ticksOf(workflow) !== ticksOf(old)) return 'other artifacts are ticked';
  }
  return undefined;
}
