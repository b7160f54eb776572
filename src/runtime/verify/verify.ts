import { displayPath, PROJECT_FILE } from '../../base/fs/paths.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import type { FileHash } from '../../engine/entries.js';
import { brokenLocks, describeBrokenLock, locksOf } from '../../engine/rules/locks.js';
import { describeViolation, openViolations } from '../../engine/rules/violations.js';
import { phaseState, type RunState } from '../../engine/state.js';
import { ATTESTATION, EXECUTION_LOG, ownerOf } from '../../workflow/workflow.js';
import { changedOnBranch, changedSinceApproval } from '../facts/approved-files.js';
import { childSummaries, describeUnfinished, flatChildren } from '../facts/child-summaries.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { unrecordedBase } from '../files/base-move.js';
import { committedSettings, isGitignore } from '../files/settings-files.js';
import { storedSnapshot } from '../files/snapshot.js';
import type { RunHandle } from '../run-handle.js';
import { changedBeyondMerge, type UnrecordedMove } from './merged-files.js';

/** One thing that `verify` finds wrong with a run. */
export interface Flaw {
  kind: 'broken_lock' | 'lost_copy' | 'stray' | 'violation' | 'incomplete' | 'changed' | 'uncommitted' | 'interrupted';
  path: string;
  message: string;
}

/** What is wrong with a run. Its ledger is checked as it is read. With `complete`, also see `completionFlaws`. */
export async function verifyRun(handle: RunHandle, complete = false): Promise<Flaw[]> {
  const { facts } = await handle.view();
  if (await handle.hasUnfinishedCommand()) {
    const message = `The last command has not finished updating the files. Run "runthrough advance ${facts.run.state.id}".`;
    return [{ kind: 'interrupted', path: '', message }];
  }
  if (await facts.isDiscarded())
    return complete ? [{ kind: 'incomplete', path: '', message: 'Its parent has gone back, and discarded it.' }] : [];
  return [
    ...(await facts.ask(() => fileFlaws(facts))),
    ...(await childFlaws(facts)),
    ...(complete ? await completionFlaws(handle, facts) : []),
  ];
}

/** Reading a child checks its ledger. Its artifacts are covered by its parent's locks. */
async function childFlaws({ run, relatives }: FactLoader): Promise<Flaw[]> {
  const damaged = flatChildren(await childSummaries(run, relatives)).filter(({ status }) => status === 'damaged');
  return damaged.map((child, index) => ({ kind: 'incomplete', path: '', message: describeUnfinished(child, index) }));
}

/** What is wrong with a run's artifacts, and the violations that are open. Call it inside `facts.ask`. */
export function fileFlaws(facts: FactLoader): Flaw[] {
  const { run } = facts;
  const { workflow, state } = run;
  const flaws = brokenLocks({ ...run, facts }).map((broken): Flaw => {
    return { kind: 'broken_lock', path: broken.path, message: describeBrokenLock(broken) };
  });
  for (const { id } of workflow.phases) {
    for (const lock of locksOf(run, id) ?? []) {
      const message = `The stored copy of ${lock.path} is lost, so it cannot be restored. Reopen ${id} to approve it again.`;
      if (!facts.hasCopy(lock)) flaws.push({ kind: 'lost_copy', path: lock.path, message });
    }
  }
  for (const path of facts.reader.paths()) {
    const owner = ownerOf(workflow, path)?.id;
    const { approval, skipped } = phaseState(state, owner ?? '');
    if (
      path === EXECUTION_LOG ||
      path === ATTESTATION ||
      approval ||
      state.drafts.some((draft) => draft.path === path) ||
      (owner !== undefined && owner === state.phase && !skipped)
    )
      continue;
    const why = owner
      ? `it belongs to ${owner}, which ${skipped ? 'was skipped' : 'the run has not reached'}`
      : 'no phase owns it';
    flaws.push({ kind: 'stray', path, message: `${path} is a stray artifact: ${why}. Move it out of the folder.` });
  }
  for (const path of facts.reader.misplaced()) {
    const message = `${path} is private, and does not count among the public artifacts. Move it to ${displayPath(facts.reader.privateDir)}.`;
    flaws.push({ kind: 'stray', path, message });
  }
  for (const violation of openViolations({ ...run, facts })) {
    flaws.push({ kind: 'violation', path: violation.path, message: describeViolation(violation) });
  }
  return flaws;
}

/** What a complete run has recorded of the project's files. */
export interface ApprovedFiles {
  /** The base that the checkout has, if the default branch has been merged in since the ledger's last entry. */
  laterBase(): Promise<string | undefined>;
  /** The paths that are no longer as they were approved. */
  changed(move?: UnrecordedMove): Promise<string[]>;
  /** The same on the run's branch, once `clean` has removed its worktree. */
  changedOnBranch?(): Promise<string[] | undefined>;
  /** The settings files in one of the ledger's trees. */
  settingsIn(tree: string | undefined): Promise<FileHash[] | undefined>;
}

/** From the snapshots in the run's store. */
function storedFiles(facts: FactLoader): ApprovedFiles {
  return {
    laterBase: () => unrecordedBase(facts.run.state, facts.storage.project),
    changedOnBranch: async () => (facts.reader.isKept ? changedOnBranch(facts) : undefined),
    async changed(move) {
      const changed = await facts.ask(() => changedSinceApproval(facts));
      const ended = async (): Promise<string | undefined> =>
        (await storedSnapshot(facts.storage, facts.run.state.finalTree))?.tree;
      return move ? changedBeyondMerge(facts.files, move, changed, ended) : changed;
    },
    settingsIn: async (tree) => (await storedSnapshot(facts.storage, tree))?.settings,
  };
}

/** Why a checkout is not that of a complete run. Only the files that some phase may write are known. */
export async function completionFlaws(
  handle: RunHandle,
  facts: FactLoader,
  recorded = storedFiles(facts),
): Promise<Flaw[]> {
  const { state } = facts.run;
  const { status, phase } = state;
  if (status !== 'complete')
    return [{ kind: 'incomplete', path: '', message: `The run is ${status}, at ${phase}, and not complete.` }];
  // Later children and phases go on to change the project, which the top run answers for.
  if (state.parent) return [];
  if (state.needsRecheck) {
    const message = `The run has yet to be checked on its new base. Run "runthrough sync ${state.id}".`;
    return [{ kind: 'interrupted', path: '', message }];
  }
  const to = await recorded.laterBase();
  const onBranch = await recorded.changedOnBranch?.();
  const changed = onBranch ?? (await recorded.changed(to && state.base ? { from: state.base, to } : undefined));
  const unreviewed = (onBranch ? [] : await unreviewedSettings(handle, facts, recorded, to)).filter(
    (path) => !changed.includes(path),
  );
  const flaw =
    (kind: Flaw['kind'], says: string) =>
    (path: string): Flaw => ({ kind, path, message: `${path} ${says}` });
  return [
    ...(state.settings?.uncommitted ?? []).map(
      flaw('uncommitted', 'was not committed as the run used it. Commit it in this repository, and start a new run.'),
    ),
    ...changed.map(flaw('changed', 'is not as it was approved. Put it back, or reopen a phase.')),
    ...unreviewed.map(
      flaw(
        'changed',
        `sets the run's rules, and has changed outside a review. Put it back, or reopen the phase ${phase} and approve it.`,
      ),
    ),
  ];
}

/** The project's files as a person last approved them. */
export function lastReviewedTree({ phases }: RunState): string | undefined {
  return [...phases.values()].findLast(({ approval }) => approval?.auto === false && approval.tree)?.approval?.tree;
}

/** The settings files that are neither as the run's base holds them, nor as a person last approved or accepted them. */
async function unreviewedSettings(
  handle: RunHandle,
  facts: FactLoader,
  { settingsIn }: ApprovedFiles,
  laterBase?: string,
): Promise<string[]> {
  const { workflow, state } = facts.run;
  if (!state.settings) return [];
  const expected = (await settingsIn(lastReviewedTree(state))) ?? state.settings.files;
  const accepted = (await handle.entriesSince(0)).flatMap((entry) =>
    entry.event === 'guard.accepted' ? entry.paths : [],
  );
  const present = await facts.files.settings();
  const final = (await settingsIn(state.finalTree)) ?? present;
  const merged = laterBase && (await committedSettings(handle.project, workflow, laterBase));
  const holds = (files: FileHash[], path: string): boolean => {
    const hashes = files.filter((file) => file.path === path).map(({ hash }) => hash);
    const hash = present.find((file) => file.path === path)?.hash ?? '';
    return hashes.length > 0 ? hashes.includes(hash) : hash === '';
  };
  const isInOrder = (path: string): boolean =>
    holds(expected, path) ||
    (merged && holds(merged, path)) ||
    state.settings?.uncommitted.includes(path) ||
    (path === PROJECT_FILE && holds(state.settings?.files ?? [], path)) ||
    (accepted.includes(path) && holds(final, path)) ||
    (isGitignore(path) && workflow.phases.some((phase) => matchesWrites(phase, path)));
  return [...new Set([...expected, ...present].map(({ path }) => path))].filter((path) => !isInOrder(path));
}
