import { artifactPathOf } from '../../workflow/privacy.js';
import { artifactsOf, coveredBy, type Phase } from '../../workflow/workflow.js';
import type { Violation } from '../entries.js';
import { Refusal, type Turn } from '../transaction.js';
import type { Sight } from './locks.js';

/** Records what an audit found. A change to a file that is already on record is no new violation, and may undo the old. */
export function recordViolations(turn: Turn, phase: string, found: Violation[]): void {
  if (turn.state.status === 'cancelled') return;
  const known = new Set(turn.state.violations.keys());
  clearPutBack(turn);
  for (const { path, change, was } of found) {
    if (known.has(path) || turn.facts.fileHash(path) === was) continue;
    turn.record({ event: 'guard.violated', phase, actor: turn.actor, path, change, was });
  }
}

export function standingViolations({ state, facts }: Sight): Violation[] {
  return [...state.violations.values()].filter(({ path, was }) => facts.fileHash(path) !== was);
}

export function describeViolation({ path, change }: Violation): string {
  const undo = change === 'added' ? 'Remove it' : 'Put it back';
  return `${path} was ${change} outside what the agent may write. ${undo}, or a reviewer can accept it.`;
}

/** Ends the violations that were undone, so that a later, lawful change does not bring them back. */
export function clearPutBack(turn: Turn): void {
  const standing = new Set(standingViolations(turn));
  clear(turn, (violation) => !standing.has(violation));
}

/** A phase that is reopened may write its own artifacts again. */
export function clearArtifactsOf(turn: Turn, phase: Phase): void {
  const own = artifactsOf(phase).map((name) => artifactPathOf(turn.workflow, turn.state.id, name));
  clear(turn, ({ path }) => coveredBy(own, path));
}

export function accept(turn: Turn, note: string | undefined): void {
  turn.requireOpen('accept changes');
  const paths = standingViolations(turn).map(({ path }) => path);
  if (paths.length === 0) throw new Refusal('There is nothing to accept: no change outside the allowance stands.');
  clearPutBack(turn);
  turn.record({ event: 'guard.accepted', phase: turn.phase.id, actor: turn.actor, paths, note: note || undefined });
}

function clear(turn: Turn, test: (violation: Violation) => boolean): void {
  const paths = [...turn.state.violations.values()].filter(test).map(({ path }) => path);
  if (paths.length > 0) turn.record({ event: 'guard.cleared', phase: turn.phase.id, paths });
}
