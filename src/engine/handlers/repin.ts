import { hasChildren } from '../../workflow/children.js';
import { resolveInputs } from '../../workflow/inputs.js';
import { artifactsOf, lookUp, type Phase, phasesThrough, type Workflow } from '../../workflow/workflow.js';
import type { RepinCommand } from '../commands.js';
import { requireInvariants } from '../rules/invariants.js';
import { currentChildren, phaseState } from '../state.js';
import { Refusal, type Transaction } from '../transaction.js';
import { goBack } from './transitions.js';

/** Moves an open run to another version of its workflow, which is the transaction's. The current phase begins again. */
export function repin(
  tx: Transaction,
  old: Workflow,
  { workflow, settings, note, review_rules, notify }: RepinCommand,
): void {
  tx.require('move to the new workflow', 'working', 'awaiting_review', 'halted');
  const { state, actor } = tx;
  const reason = whyHistoryDoesNotFit(tx, old);
  if (reason)
    throw new Refusal('not_allowed', `The run's history does not fit the new workflow: ${reason}. Start a new run.`);
  for (const { id } of phasesThrough(workflow, state.phase))
    if (!phaseState(state, id).skipped) requireInvariants(tx, id);
  const { id: phase, keep_label } = tx.phase;
  tx.record({
    event: 'run.repinned',
    phase,
    actor,
    workflow,
    inputs: workflow.inputs && inputsUnder(tx).inputs,
    settings,
    review_rules,
    notify,
    note: note || undefined,
  });
  if (state.review) tx.record({ event: 'review.withdrawn', phase });
  if (state.status !== 'working') return;
  // Children have pinned the old workflow, so new ones take their place.
  if (hasChildren(tx.phase) || currentChildren(state)) goBack(tx, tx.phase, 'repin', '');
  else tx.record({ event: 'phase.entered', phase, keep_label: keep_label || undefined });
}

/** The run's inputs that the new workflow still has, and the defaults of any others. */
function inputsUnder({ workflow, state }: Transaction): ReturnType<typeof resolveInputs> {
  const kept = Object.entries(state.inputs).filter(([name]) => lookUp(workflow.inputs, name));
  return resolveInputs(workflow.inputs, Object.fromEntries(kept));
}

function whyHistoryDoesNotFit(tx: Transaction, old: Workflow): string | undefined {
  const { workflow, state } = tx;
  if (inputsUnder(tx).errors.length > 0) return 'it takes other inputs';
  if (workflow.artifacts_dir !== old.artifacts_dir) return 'its artifacts_dir differs';
  if (state.tier !== undefined && !lookUp(workflow.tiers, state.tier)) return `it has no tier ${state.tier}`;
  const filesOf = (phase: Phase): string => JSON.stringify([artifactsOf(phase), phase.private]);
  const ticksOf = ({ phases, unstamped }: Workflow): string =>
    JSON.stringify([phases.flatMap(({ ticks }) => ticks), phases.flatMap(({ appends }) => appends ?? []), unstamped]);
  for (const [at, phase] of phasesThrough(old, state.phase).entries()) {
    const now = workflow.phases[at];
    if (now?.id !== phase.id) return `the run has been through ${phase.id}, where it now has ${now?.id ?? 'no phase'}`;
    const locks = phaseState(state, phase.id).approval?.locks;
    if (locks && filesOf(now) !== filesOf(phase)) return `${phase.id} was approved with other artifacts`;
    if (locks?.length && ticksOf(workflow) !== ticksOf(old))
      return 'other artifacts are ticked, appended to or read for their status';
  }
  return undefined;
}
