import { childFolder, hasChildren, isChildArtifact } from '../../workflow/children.js';
import { describeCondition } from '../../workflow/condition.js';
import { privateRolesOf } from '../../workflow/privacy.js';
import { artifactsOf, COMPLETE, type Phase, phaseOf, phasesThrough, positionOf } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { Discarded, DraftArtifact, ReopenCause, SkipCause } from '../entries.js';
import { planChildren } from '../rules/children.js';
import { evaluate } from '../rules/conditions.js';
import { declaredSkip, requireInvariants } from '../rules/invariants.js';
import { clearArtifactsOf } from '../rules/violations.js';
import { phaseState } from '../state.js';
import type { Transaction } from '../transaction.js';

/** Enters the first phase from `position` on that is not skipped, or completes the run. */
export function goForward(tx: Transaction, position: number): void {
  for (const phase of tx.workflow.phases.slice(position)) {
    const skip = reasonToSkip(tx, phase);
    if (!skip) {
      enter(tx, phase);
      return;
    }
    const hasDrafts = tx.state.drafts.some((draft) => draft.phase === phase.id);
    tx.record({ event: 'phase.skipped', phase: phase.id, ...skip, ...(hasDrafts && discard(tx, [phase])) });
  }
  requireInvariants(tx, COMPLETE);
  tx.record({ event: 'run.completed', tree: tx.facts.tree() });
}

function reasonToSkip(tx: Transaction, phase: Phase): { via: SkipCause; reason: string } | undefined {
  const via = declaredSkip(tx, phase.id);
  if (via === 'tier') return { via, reason: `Tier ${tx.state.tier} skips it.` };
  if (via === 'reviewer') return { via, reason: 'A reviewer skipped it at the start.' };
  if (!phase.when || phaseState(tx.state, phase.id).wasReopened) return undefined;
  const { holds, reasons } = evaluate(phase.when, tx);
  if (holds !== false) return undefined;
  const mayQuote = privateRolesOf(tx.workflow, phase.when).length === 0;
  return { via: 'when', reason: mayQuote ? reasons.join('\n') : `It is not so that ${describeCondition(phase.when)}.` };
}

function enter(tx: Transaction, phase: Phase): void {
  requireInvariants(tx, phase.id);
  // The first baseline is kept: reopening does not revert project files, so earlier changes are still unreviewed.
  const needsBaseline = phase.advance === 'auto_if_empty' && phaseState(tx.state, phase.id).baseline === undefined;
  tx.record({
    event: 'phase.entered',
    phase: phase.id,
    tree: needsBaseline ? tx.facts.tree() : undefined,
    keep_label: phase.keep_label || undefined,
  });
  const plan = hasChildren(phase) ? planChildren(tx, phase) : undefined;
  if (plan) tx.record({ event: 'children.started', phase: phase.id, ...plan });
}

const pathsUnder = ({ facts }: Transaction, names: string[]): string[] =>
  facts.artifacts(names).map(({ path }) => path);

/** Sets aside what these phases produced: their files are to be archived, and their decisions voided. */
export function discard(
  tx: Transaction,
  phases: Phase[],
  archived = pathsUnder(tx, phases.flatMap(artifactsOf)),
): Discarded {
  const ids = new Set(phases.map((phase) => phase.id));
  const voided = [...tx.state.decisions.values()].filter(({ phase }) => ids.has(phase)).map(({ seq }) => seq);
  tx.archived.push(...archived);
  return { archived, voided };
}

/**
 * Reopens `target`, and discards its children and the artifacts and decisions of every later phase. With `keepDrafts`
 * those artifacts stay as drafts, as do any that are drafts already.
 */
export function goBack(tx: Transaction, target: Phase, via: ReopenCause, note: string, keepDrafts = false): void {
  const { workflow, state, actor } = tx;
  const later = workflow.phases.slice(positionOf(workflow, target.id) + 1);
  const from = state.phase ?? target.id;
  const keep_drafts = (keepDrafts && (from !== target.id || state.status === 'complete')) || undefined;
  const isDraft = (phase: Phase, path: string): boolean =>
    !isChildArtifact(phase, path) && (keep_drafts || state.drafts.some((draft) => draft.path === path));
  const drafts = (keep_drafts || state.drafts.length > 0 ? later : []).flatMap((phase) =>
    pathsUnder(tx, artifactsOf(phase)).flatMap((path): DraftArtifact | [] =>
      isDraft(phase, path) ? { phase: phase.id, path } : [],
    ),
  );
  const files = pathsUnder(tx, [...(hasChildren(target) ? [childFolder(target)] : []), ...later.flatMap(artifactsOf)]);
  const discarded = discard(
    tx,
    later,
    files.filter((path) => !drafts.some((draft) => draft.path === path)),
  );
  const kept = { keep_drafts, drafts: drafts.length > 0 ? drafts : undefined };
  tx.record({ event: 'phase.reopened', phase: target.id, actor, from, via, note, ...discarded, ...kept });
  clearArtifactsOf(tx, target);
  enter(tx, target);
}

/** The phase that `on_changes` or `on_blocked` reopens: `id`, or if it was skipped, the next phase that was not. */
export function reopenTarget({ workflow, state }: Run, id = state.phase): Phase {
  const ahead = workflow.phases.slice(positionOf(workflow, id));
  return ahead.find((phase) => !phaseState(state, phase.id).skipped) ?? phaseOf(workflow, state.phase);
}

/** The last phase so far that may change the project's files, and was not skipped. */
export function lastWriter({ workflow, state }: Run): Phase | undefined {
  const reached = state.phase === undefined ? [] : phasesThrough(workflow, state.phase);
  return reached.findLast(({ id, writes }) => writes.length > 0 && !phaseState(state, id).skipped);
}
