import { artifactPathOf } from '../../workflow/privacy.js';
import { artifactsOf, coveredBy, type Phase } from '../../workflow/workflow.js';
import type { Violation } from '../entries.js';
import { Refusal, type Transaction } from '../transaction.js';
import type { RunWithFacts } from './locks.js';

/** Records an audit's new violations, and clears the recorded ones that have been reverted. */
export function recordViolations(tx: Transaction, phase: string, found: Violation[]): void {
  if (tx.state.status === 'cancelled') return;
  const known = new Set(tx.state.violations.keys());
  clearReverted(tx);
  for (const { path, change, was } of found) {
    if (known.has(path) || tx.facts.fileHash(path) === was) continue;
    tx.record({ event: 'guard.violated', phase, actor: tx.actor, path, change, was });
  }
}

/** The recorded violations whose files have not been put back. */
export function openViolations({ state, facts }: RunWithFacts): Violation[] {
  return [...state.violations.values()].filter(({ path, was }) => facts.fileHash(path) !== was);
}

/** The reason that a gate gives for a violation, with the remedy. */
export function describeViolation({ path, change }: Violation): string {
  const undo = change === 'added' ? 'Remove it' : 'Put it back';
  return `${path} was ${change} outside what the agent may write. ${undo}, or a reviewer can accept it.`;
}

/** Clears the violations that were reverted, so that a later, permitted change does not bring them back. */
export function clearReverted(tx: Transaction): void {
  const open = new Set(openViolations(tx));
  clear(tx, (violation) => !open.has(violation));
}

/** Clears the violations in a reopened phase's artifacts, since it may write them again. */
export function clearArtifactsOf(tx: Transaction, phase: Phase): void {
  const own = artifactsOf(phase).map((name) => artifactPathOf(tx.workflow, tx.state.id, name));
  clear(tx, ({ path }) => coveredBy(own, path));
}

/** Keeps the changes behind all open violations, on a reviewer's word, so that they no longer block the run. */
export function accept(tx: Transaction, note: string | undefined): void {
  tx.requireOpen('accept changes');
  const paths = openViolations(tx).map(({ path }) => path);
  if (paths.length === 0)
    throw new Refusal('nothing_to_do', 'There is nothing to accept: the audit has no unresolved violation.');
  clearReverted(tx);
  tx.record({ event: 'guard.accepted', phase: tx.phase.id, actor: tx.actor, paths, note: note || undefined });
}

function clear(tx: Transaction, test: (violation: Violation) => boolean): void {
  const paths = [...tx.state.violations.values()].filter(test).map(({ path }) => path);
  if (paths.length > 0) tx.record({ event: 'guard.cleared', phase: tx.phase.id, paths });
}
