import { amendedBy, artifactsOf, effectiveAdvance, phasesThrough, positionOf } from '../../workflow/workflow.js';
import type { ArtifactLock, Entry } from '../entries.js';
import { approvalsOf, whyNotApprover } from '../rules/approvals.js';
import { blockIfTampered, evaluateGate, type GateResult } from '../rules/gate.js';
import { changedSinceReview, lockOf, reviewedFiles, truncateList } from '../rules/locks.js';
import { phaseState } from '../state.js';
import { Refusal, requireText, type Transaction } from '../transaction.js';
import { goBack, goForward, reopenTarget } from './transitions.js';

/** Evaluates the current phase's gate, and then blocks the claim, requests a review or approves automatically. */
export function claim(tx: Transaction): void {
  tx.require('claim the phase', 'working');
  const gate = evaluateGate(tx);
  if (gate.reasons.length > 0) blockClaim(tx, gate);
  else if (gate.reviewBecause !== undefined || needsReview(tx)) requestReview(tx, gate);
  else pass(tx, { auto: true, commands: gate.commands });
}

/** Approves the open review. If its files have changed, this is blocked and the review is renewed or withdrawn. */
export function approve(tx: Transaction, note?: string, reviewId?: number, drifted = false): void {
  requireOpenReview(tx, 'approve', reviewId);
  const approvals = approvalsOf(tx.state);
  const barred = whyNotApprover(approvals, tx.actor);
  if (barred) throw new Refusal('not_reviewer', barred);
  if (blockIfTampered(tx)) return;
  const changed = changedSinceReview(tx);
  if (changed.length === 0 && drifted)
    throw new Refusal('stale', 'The files are again as they were when the review was requested. Look at them first.');
  if (changed.length === 0) {
    const [{ needed = 1, given = [] }, verdict] = [{ ...approvals }, { actor: tx.actor, note: note || undefined }];
    if (given.length + 1 < needed) tx.record({ event: 'review.approved', phase: tx.phase.id, ...verdict });
    else pass(tx, { auto: false, ...verdict, also_by: given.length > 0 ? given : undefined });
    return;
  }
  const gate = evaluateGate(tx);
  const changes = truncateList(changed.map((path) => `${path} has changed since the review was requested.`));
  tx.block([...changes, ...gate.reasons], { summary: gate.summary && [...changes, ...gate.summary] });
  if (gate.reasons.length === 0) requestReview(tx, gate);
  else tx.record({ event: 'review.withdrawn', phase: tx.phase.id });
}

/** Rejects the open review, and reopens the phase that `on_changes` names. */
export function requestChanges(tx: Transaction, note: string, reviewId?: number): void {
  requireOpenReview(tx, 'request changes', reviewId);
  requireText(note, 'The note of a request for changes');
  const { id, on_changes, review_rounds, keep_drafts } = tx.phase;
  const round = review_rounds && (phaseState(tx.state, id).changeRequests ?? 0) + 1;
  tx.record({ event: 'review.changes_requested', phase: id, actor: tx.actor, note, round });
  if (round && round >= review_rounds) tx.record({ event: 'run.halted', phase: id, attempts: round, note });
  else goBack(tx, reopenTarget(tx, on_changes), 'changes', note, keep_drafts);
}

function requireOpenReview(tx: Transaction, action: string, reviewId: number | undefined): void {
  tx.require(action, 'awaiting_review');
  const { review } = tx.state;
  if (review && (reviewId ?? review.id) === review.id) return;
  const remedy = `Look at review ${review?.id} of ${tx.phase.id} first.`;
  throw new Refusal('stale', `Review ${reviewId} is not the open one. ${remedy}`);
}

function blockClaim(tx: Transaction, { reasons, summary, costsAttempt }: GateResult): void {
  const { id, on_blocked, keep_drafts } = tx.phase;
  if (!on_blocked || !costsAttempt) {
    tx.block(reasons, { summary });
    return;
  }
  const attempt = (phaseState(tx.state, id).attempts ?? 0) + 1;
  tx.block(reasons, { summary, attempt });
  if (attempt >= on_blocked.attempts) tx.record({ event: 'run.halted', phase: id, attempts: attempt });
  else goBack(tx, reopenTarget(tx, on_blocked.reopen), 'blocked', reasons.join('\n'), keep_drafts);
}

function needsReview(tx: Transaction): boolean {
  const { workflow, state, facts, phase } = tx;
  const { needsPerson, baseline } = phaseState(state, phase.id);
  const advance = effectiveAdvance(workflow, phase, state.tier, needsPerson);
  if (advance !== 'auto_if_empty') return advance === 'review';
  return (
    [...state.decisions.values()].some((decision) => decision.phase === phase.id) ||
    facts.artifacts(artifactsOf(phase)).length > 0 ||
    (baseline !== undefined && facts.changedSince(baseline, { phases: [phase], ticks: amendedBy(phase) }).length > 0)
  );
}

function requestReview(tx: Transaction, { commands, reviewBecause: because }: GateResult): void {
  const { workflow, facts, phase } = tx;
  const coversProject =
    phase.ticks.length > 0 || phasesThrough(workflow, phase.id).some(({ writes }) => writes.length > 0);
  const tree = coversProject ? facts.tree() : undefined;
  tx.record({
    event: 'review.requested',
    phase: phase.id,
    artifacts: reviewedFiles(phase, facts),
    tree,
    commands,
    because,
  });
}

function pass(
  tx: Transaction,
  how: Pick<Entry<'phase.approved'>, 'auto' | 'actor' | 'also_by' | 'note' | 'commands'>,
): void {
  const { workflow, facts, phase } = tx;
  const locksOf = (names: string[]): ArtifactLock[] => facts.artifacts(names).map((file) => lockOf(file, facts));
  const [locks, appended] = [locksOf(artifactsOf(phase)), phase.appends && locksOf(phase.appends)];
  const tree = how.auto ? (phase.writes.length > 0 ? facts.tree() : undefined) : tx.state.review?.tree;
  tx.record({ event: 'phase.approved', phase: phase.id, ...how, locks, appended, tree });
  goForward(tx, positionOf(workflow, phase.id) + 1);
}
