import { artifactsOf, lookUp, phasesThrough, positionOf } from '../../workflow/workflow.js';
import type { CommandRun, FileHash } from '../entries.js';
import { type Gate, tamperings, testGate } from '../rules/gate.js';
import { changedSinceReview, someOf } from '../rules/locks.js';
import { phaseState } from '../state.js';
import { Refusal, requireText, type Turn } from '../transaction.js';
import { goBack, goForward, wayBackTo } from './transitions.js';

export function claim(turn: Turn): void {
  turn.require('claim the phase', 'working');
  const gate = testGate(turn);
  if (gate.reasons.length > 0) blockClaim(turn, gate);
  else if (gate.reviewBecause !== undefined || needsReview(turn)) requestReview(turn, gate);
  else pass(turn, { auto: true, commands: gate.commands });
}

export function approve(turn: Turn, note: string | undefined, answers: number | undefined, drifted = false): void {
  openReview(turn, 'approve', answers);
  const broken = tamperings(turn);
  if (broken.length > 0) {
    turn.block(broken);
    return;
  }
  const changed = changedSinceReview(turn);
  if (changed.length === 0 && drifted)
    throw new Refusal('The files are again as they were when the review was requested. Look at them first.');
  if (changed.length === 0) {
    pass(turn, { auto: false, actor: turn.actor, note: note || undefined });
    return;
  }
  const gate = testGate(turn);
  const changes = someOf(changed.map((path) => `${path} has changed since the review was requested.`));
  turn.block([...changes, ...gate.reasons], { summary: gate.summary && [...changes, ...gate.summary] });
  if (gate.reasons.length === 0) requestReview(turn, gate);
  else turn.record({ event: 'review.withdrawn', phase: turn.phase.id });
}

export function requestChanges(turn: Turn, note: string, answers: number | undefined): void {
  openReview(turn, 'request changes', answers);
  requireText(note, 'The note of a request for changes');
  turn.record({ event: 'review.changes_requested', phase: turn.phase.id, actor: turn.actor, note });
  goBack(turn, wayBackTo(turn, turn.phase.on_changes), 'changes', note);
}

function openReview(turn: Turn, action: string, answers: number | undefined): void {
  turn.require(action, 'awaiting_review');
  const { review } = turn.state;
  if (review && (answers ?? review.id) === review.id) return;
  throw new Refusal(`Review ${answers} is not the open one. Look at review ${review?.id} of ${turn.phase.id} first.`);
}

function blockClaim(turn: Turn, { reasons, summary, costsAttempt }: Gate): void {
  const { id, on_blocked } = turn.phase;
  if (!on_blocked || !costsAttempt) {
    turn.block(reasons, { summary });
    return;
  }
  const attempt = (phaseState(turn.state, id).attempts ?? 0) + 1;
  turn.block(reasons, { summary, attempt });
  if (attempt >= on_blocked.attempts) turn.record({ event: 'run.halted', phase: id, attempts: attempt });
  else goBack(turn, wayBackTo(turn, on_blocked.reopen), 'blocked', reasons.join('\n'));
}

function needsReview(turn: Turn): boolean {
  const { workflow, state, facts, phase } = turn;
  const { needsPerson, baseline } = phaseState(state, phase.id);
  if (needsPerson) return true;
  if (phase.advance === 'auto' || lookUp(workflow.tiers, state.tier)?.auto_approve.includes(phase.id)) return false;
  return (
    phase.advance === 'review' ||
    [...state.decisions.values()].some((decision) => decision.phase === phase.id) ||
    ownFiles(turn).length > 0 ||
    (baseline !== undefined && facts.changedSince(baseline, { phases: [phase], ticks: phase.ticks }).length > 0)
  );
}

function ownFiles({ facts, phase }: Turn): FileHash[] {
  return facts.artifacts(artifactsOf(phase)).map(({ path, hash }) => ({ path, hash }));
}

function requestReview(turn: Turn, { commands, reviewBecause: because }: Gate): void {
  const { workflow, facts, phase } = turn;
  const coversProject =
    phase.ticks.length > 0 || phasesThrough(workflow, phase.id).some(({ writes }) => writes.length > 0);
  const tree = coversProject ? facts.tree() : undefined;
  turn.record({ event: 'review.requested', phase: phase.id, artifacts: ownFiles(turn), tree, commands, because });
}

function pass(turn: Turn, how: { auto: boolean; actor?: string; note?: string; commands?: CommandRun[] }): void {
  const { workflow, facts, phase } = turn;
  const files = facts.artifacts(artifactsOf(phase));
  const locks = files.map(({ path, lockHash }) => ({ path, hash: lockHash, copy: facts.copy(path) }));
  const tree = how.auto ? (phase.writes.length > 0 ? facts.tree() : undefined) : turn.state.review?.tree;
  turn.record({ event: 'phase.approved', phase: phase.id, ...how, locks, tree });
  goForward(turn, positionOf(workflow, phase.id) + 1);
}
