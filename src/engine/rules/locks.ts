import { childFolder } from '../../workflow/children.js';
import { artifactsOf, isClutter, type Phase, phaseOf, phasesThrough } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { ArtifactLock, CommandExit, FileHash, Violation } from '../entries.js';
import type { ArtifactFacts, Facts } from '../facts.js';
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
  /** Set if it was a child's end that locked it, and the phase is not yet approved. */
  isChilds?: true;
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

/** The lock that an approval puts on a file. */
export function lockOf({ path, lockHash, appendable }: ArtifactFacts, facts: Facts): ArtifactLock {
  return { path, hash: lockHash, copy: facts.copy(path), ...(appendable && { length: appendable.length }) };
}

/** Whether a file is as its lock has it. One whose lock has a `length` may have more lines. */
export function fitsLock(
  file: Pick<ArtifactFacts, 'lockHash' | 'appendable'> | undefined,
  { hash, length }: ArtifactLock,
): boolean {
  return file?.lockHash === hash || (length !== undefined && file?.appendable?.hashOfFirst(length) === hash);
}

/**
 * The locks on a phase's artifacts, if it is approved or has children. A file that later phases append to has the lock of
 * the last that was approved, and may grow until they all are.
 */
export function locksOf({ workflow, state }: Run, id: string): ArtifactLock[] | undefined {
  const { approval, children } = phaseState(state, id);
  if (!approval) return children?.flatMap(({ locks }) => locks ?? []);
  if (approval.locks.every(({ length }) => length === undefined)) return approval.locks;
  return approval.locks.map((own) => {
    const approvals = workflow.phases.flatMap(({ id, appends }) =>
      appends?.includes(own.path) ? [phaseState(state, id).approval] : [],
    );
    const latest = approvals.flatMap((one) => one?.appended ?? []).findLast(({ path }) => path === own.path) ?? own;
    return approvals.includes(undefined) ? latest : { ...latest, length: undefined };
  });
}

/** The lock on one of a phase's artifacts, if there is one. */
export function lockOn(run: Run, phase: string, path: string): ArtifactLock | undefined {
  return locksOf(run, phase)?.find((lock) => lock.path === path);
}

/** While some children still work, only the folders of the others are locked. */
function lockedNames({ state }: Run, phase: Phase): string[] {
  const { approval, children } = phaseState(state, phase.id);
  if (approval || !children) return artifactsOf(phase);
  const finished = children.filter(({ locks }) => locks);
  return finished.length === children.length
    ? [childFolder(phase)]
    : finished.map(({ name }) => childFolder(phase, name));
}

/** Compares the artifacts of every approved phase and finished child with their locks. */
export function brokenLocks(run: RunWithFacts): BrokenLock[] {
  const broken: BrokenLock[] = [];
  for (const phase of run.workflow.phases) {
    const locks = locksOf(run, phase.id);
    const names = locks ? lockedNames(run, phase) : [];
    if (!locks || names.length === 0) continue;
    const byPath = new Map(locks.map((lock) => [lock.path, lock]));
    const now = run.facts.artifacts(names).map((file) => {
      const lock = byPath.get(file.path);
      return { path: file.path, hash: lock && fitsLock(file, lock) ? lock.hash : file.lockHash };
    });
    const isChilds = phaseState(run.state, phase.id).approval ? undefined : true;
    for (const difference of diffHashes(locks, now))
      broken.push({ ...difference, phase: phase.id, lock: byPath.get(difference.path), isChilds });
  }
  return broken;
}

/** The reason that a gate gives for a broken lock, with the remedy. */
export function describeBrokenLock({ path, change, phase, isChilds, lock }: BrokenLock): string {
  const when = isChilds ? `outside the work of the children of ${phase}` : `after ${phase} was approved`;
  const hint =
    change === 'changed' && lock?.length !== undefined
      ? ' Only new lines may be added at its end, so undo any other change.'
      : '';
  return `${path} was ${change} ${when}.${hint} A reviewer can restore it, or reopen ${phase}.`;
}

/** Whether a confirmed file has changed since its confirmation. Ticks and appends after the phase's approval are ignored. */
export function hasLapsed({ artifact, hash, phase }: Decision, run: RunWithFacts): boolean {
  if (artifact === undefined) return false;
  const [file] = run.facts.artifacts([artifact]);
  const lock = lockOn(run, phase, artifact);
  return lock ? !fitsLock(file, lock) : file?.hash !== hash;
}

/** The artifacts that a review of a phase covers: its own, and those that it may append to. */
export function reviewedFiles(phase: Phase, facts: Facts): FileHash[] {
  return facts.artifacts([...artifactsOf(phase), ...(phase.appends ?? [])]).map(({ path, hash }) => ({ path, hash }));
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
    ...diffHashes(review.artifacts, reviewedFiles(phase, facts)).map(({ path }) => path),
    ...(review.tree === undefined ? [] : facts.changedSince(review.tree, scope)),
  ];
}
