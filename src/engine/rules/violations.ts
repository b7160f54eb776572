import { artifactPathOf } from '../../workflow/privacy.js';
import { artifactsOf, coveredBy, type Phase } from '../../workflow/workflow.js';
import type { Violation } from '../entries.js';
import { Refusal, type Transaction } from '../transaction.js';
import type { RunContext } from './locks.js';

/** Records what an audit found. A change to a file that is already on record is no new violation, and may undo the old. */
export function recordViolations(tx: Transaction, phase: string, found: Violation[]): void {
  if (tx.state.status === 'cancelled') return;
  const known = new Set(tx.state.violations.keys());
  clearReverted(tx);
  for (const { path, change, was } of found) {
    if (known.has(path) || tx.facts.fileHash(path) === was) continue;
    tx.record({ event: 'guard.violated', phase, actor: tx.actor, path, change, was });
  }
}

export function openViolations({ state, facts }: RunContext): Violation[] {
  return [...state.violations.values()].filter(({ path, was }) => facts.fileHash(path) !== was);
}

export function describeViolation({ path, change }: Violation): string {
  const undo = change === 'added' ? 'Remove it' : 'Put it back';
  return `${path} was ${change} outside what the agent may write. ${undo}, or a reviewer can accept it.`;
}

/** Ends the violations that were undone, so that a later, lawful change does not bring them back. */
export function clearReverted(tx: Transaction): void {
  const standing = new Set(openViolations(tx));
  clear(tx, (violation) => !standing.has(violation));
}

/** A phase that is reopened may write its own artifacts again. */
export function clearArtifactsOf(tx: Transaction, phase: Phase): void {
  const own = artifactsOf(phase).map((name) => artifactPathOf(tx.workflow, tx.state.id, name));
  clear(tx, ({ path }) => coveredBy(own, path));
}

export function accept(tx: Transaction, note: string | undefined): void {
  tx.requireOpen('accept changes');
  const paths = openViolations(tx).map(({ path }) => path);
  if (paths.length === 0)
    throw new Refusal('nothing_to_do', 'There is nothing to accept: no change outside the allowance stands.');
  clearReverted(tx);
  tx.record({ event: 'guard.accepted', phase: tx.phase.id, actor: tx.actor, paths, note: note || undefined });
}

function clear(tx: Transaction, test: (violation: Violation) => boolean): void {
  const paths = [...tx.state.violations.values()].filter(test).map(({ path }) => path);
  if (paths.length > 0) tx.record({ event: 'guard.cleared', phase: tx.phase.id, paths });
}
