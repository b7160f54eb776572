import { displayPath, PROJECT_FILE } from '../../base/fs/paths.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import type { FileHash } from '../../engine/entries.js';
import { brokenLocks, describeBrokenLock } from '../../engine/rules/locks.js';
import { describeViolation, openViolations } from '../../engine/rules/violations.js';
import { phaseState, type RunState } from '../../engine/state.js';
import type { RunFolder } from '../../store/file/run-folder.js';
import { ATTESTATION, EXECUTION_LOG, ownerOf, type Phase, phasesThrough } from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { storedSnapshot } from '../files/snapshot.js';
import type { RunCache } from '../run-cache.js';
import { isGitignore } from './settings-files.js';

export interface Flaw {
  kind: 'broken_lock' | 'lost_copy' | 'stray' | 'violation' | 'incomplete' | 'changed' | 'uncommitted';
  path: string;
  message: string;
}

/** What is wrong with a run's files. The ledger was checked when it was read. */
export function flawsOf(run: Run, facts: FactLoader): Flaw[] {
  const { workflow, state } = run;
  const flaws = brokenLocks({ ...run, facts }).map((broken): Flaw => {
    return { kind: 'broken_lock', path: broken.path, message: describeBrokenLock(broken) };
  });
  for (const { id } of workflow.phases) {
    for (const lock of phaseState(state, id).approval?.locks ?? []) {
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
export interface RecordedFiles {
  /** The paths that are no longer as they were approved. */
  changed(): Promise<string[]>;
  /** The settings files in one of the ledger's trees. */
  settingsIn(tree: string | undefined): FileHash[] | undefined;
}

/** From the trees that the run's own folder stores. */
function storedFiles(run: Run, facts: FactLoader, folder: RunFolder): RecordedFiles {
  return {
    changed: () => facts.ask(() => changedSinceApproval(run, facts)),
    settingsIn: (tree) => storedSnapshot(folder, tree)?.settings,
  };
}

/** What keeps a checkout from being a complete run's. Only the files that some phase may write are known. */
export async function unfinished(
  run: Run,
  facts: FactLoader,
  cache: RunCache,
  recorded = storedFiles(run, facts, cache.folder),
): Promise<Flaw[]> {
  const { state } = run;
  const { status, phase } = state;
  if (status !== 'complete')
    return [{ kind: 'incomplete', path: '', message: `The run is ${status}, at ${phase}, and not complete.` }];
  const changed = await recorded.changed();
  const unreviewed = (await unreviewedSettings(run, facts, cache, recorded)).filter((path) => !changed.includes(path));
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
  { workflow, state }: Run,
  facts: FactLoader,
  cache: RunCache,
  { settingsIn }: RecordedFiles,
): Promise<string[]> {
  if (!state.settings) return [];
  const expected = settingsIn(lastReviewedTree(state)) ?? state.settings.files;
  const accepted = (await cache.since(0)).flatMap((entry) => (entry.event === 'guard.accepted' ? entry.paths : []));
  const present = await facts.files.settings();
  const holds = (files: FileHash[], path: string): boolean => {
    const hashes = files.filter((file) => file.path === path).map(({ hash }) => hash);
    const hash = present.find((file) => file.path === path)?.hash ?? '';
    return hashes.length > 0 ? hashes.includes(hash) : hash === '';
  };
  const isInOrder = (path: string): boolean =>
    holds(expected, path) ||
    state.settings?.uncommitted.includes(path) ||
    (path === PROJECT_FILE && holds(state.settings?.files ?? [], path)) ||
    (accepted.includes(path) && holds(settingsIn(state.finalTree) ?? present, path)) ||
    (isGitignore(path) && workflow.phases.some((phase) => matchesWrites(phase, path)));
  return [...new Set([...expected, ...present].map(({ path }) => path))].filter((path) => !isInOrder(path));
}

/** Each file is held against the last approval that covered it, and against the run's end. A gate alone covers only its phase's `writes`. */
function changedSinceApproval({ workflow, state }: Run, facts: FactLoader): string[] {
  const since = (tree: string | undefined, phases: Phase[]): string[] =>
    tree === undefined ? [] : facts.changedSince(tree, { phases, ticks: [] });
  let changed: string[] = [];
  for (const phase of workflow.phases) {
    const { approval } = phaseState(state, phase.id);
    if (approval?.tree === undefined) continue;
    const covered = approval.auto ? [phase] : phasesThrough(workflow, phase.id);
    changed = [
      ...changed.filter((path) => !covered.some((one) => matchesWrites(one, path))),
      ...since(approval.tree, covered),
    ];
  }
  return [...new Set([...changed, ...since(state.finalTree, workflow.phases)])];
}
