import { artifactsOf, isClutter, phaseOf, phasesThrough } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { ArtifactLock, CommandExit, FileHash, Violation } from '../entries.js';
import type { Facts } from '../facts.js';
import { type Decision, phaseState } from '../state.js';

/** A run, with the facts to check it against. */
export interface RunWithFacts extends Run {
  facts: Facts;
}

type FileDifference = Pick<Violation, 'path' | 'change'>;

/** A change to an approved phase's artifacts. `lock` is absent for a file that was added. */
export interface BrokenLock extends FileDifference {
  phase: string;
  lock?: ArtifactLock;
}

/** The files that were changed, deleted or added between two lists of hashes. */
export function diffHashes(before: FileHash[], now: FileHash[]): FileDifference[] {
  const hashes = new Map(now.map(({ path, hash }) => [path, hash]));
  const found: FileDifference[] = [];
  for (const { path, hash } of before) {
    // A stored run may have locked such a file, which is no longer listed.
    if (!hashes.has(path) && isClutter(path)) continue;
    if (hashes.get(path) !== hash) found.push({ path, change: hashes.has(path) ? 'changed' : 'deleted' });
    hashes.delete(path);
  }
  for (const path of hashes.keys()) found.push({ path, change: 'added' });
  return found;
}

/** Compares the artifacts of every approved phase with its locks. */
export function brokenLocks({ workflow, state, facts }: RunWithFacts): BrokenLock[] {
  const broken: BrokenLock[] = [];
  for (const phase of workflow.phases) {
    const locks = phaseState(state, phase.id).approval?.locks;
    const names = locks ? artifactsOf(phase) : [];
    if (!locks || names.length === 0) continue;
    const now = facts.artifacts(names).map(({ path, lockHash }) => ({ path, hash: lockHash }));
    for (const difference of diffHashes(locks, now)) {
      broken.push({ ...difference, phase: phase.id, lock: locks.find(({ path }) => path === difference.path) });
    }
  }
  return broken;
}

/** The reason that a gate gives for a broken lock, with the remedy. */
export function describeBrokenLock({ path, change, phase }: BrokenLock): string {
  return `${path} was ${change} after ${phase} was approved. A reviewer can restore it, or reopen ${phase}.`;
}

/** Whether a confirmed file has changed since its confirmation. Ticks made after the phase's approval are ignored. */
export function hasLapsed({ artifact, hash, phase }: Decision, { state, facts }: RunWithFacts): boolean {
  if (artifact === undefined) return false;
  const [file] = facts.artifacts([artifact]);
  const lock = phaseState(state, phase).approval?.locks.find(({ path }) => path === artifact);
  return lock ? file?.lockHash !== lock.hash : file?.hash !== hash;
}

/** The decisions that conditions can see: all but the lapsed confirmations. */
export function effectiveDecisions(run: RunWithFacts): Decision[] {
  return [...run.state.decisions.values()].filter((decision) => !hasLapsed(decision, run));
}

/** The results of the commands that gates ran so far, each stale if a file under review has changed since. */
export function commandEvidence(context: RunWithFacts): (CommandExit & { phase: string; stale: boolean })[] {
  const { workflow, state, facts } = context;
  const phases = phasesThrough(workflow, state.phase);
  return phases.flatMap(({ id }) =>
    (phaseState(state, id).commands ?? []).map((run) => {
      const stale = run.tree !== undefined && facts.changedSince(run.tree, { phases, ticks: [] }).length > 0;
      return { ...run, phase: id, stale };
    }),
  );
}

/** Keeps the first `most` items, and replaces the rest with a count. */
export function truncateList(items: string[], most = 20): string[] {
  return items.length <= most ? items : [...items.slice(0, most), `… and ${items.length - most} more.`];
}

/** The files under review that have changed since the review was requested. */
export function changedSinceReview({ workflow, state, facts }: RunWithFacts): string[] {
  const { review } = state;
  if (!review) return [];
  const phase = phaseOf(workflow, state.phase);
  const scope = { phases: phasesThrough(workflow, phase.id), ticks: phase.ticks };
  return [
    ...diffHashes(review.artifacts, facts.artifacts(artifactsOf(phase))).map(({ path }) => path),
    ...(review.tree === undefined ? [] : facts.changedSince(review.tree, scope)),
  ];
}
