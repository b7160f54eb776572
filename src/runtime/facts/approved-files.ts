import type { GitRepository } from '../../checkout/git/repository.js';
import { changedFiles, diffTrees, hashesInTree, listTree, SUBMODULE } from '../../checkout/git/trees.js';
import type { CheckoutSnapshot } from '../../checkout/types.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import { diffHashes } from '../../engine/rules/locks.js';
import { phaseState } from '../../engine/state.js';
import { type Phase, phasesThrough } from '../../workflow/workflow.js';
import { snapshotsInUse } from '../files/base-move.js';
import { storedSnapshot } from '../files/snapshot.js';
import type { FactLoader } from './fact-loader.js';

/** Compares each file with the last approval that covered it, and with the run's end. An automatic approval covers only its phase's `writes`. */
export function changedSinceApproval(
  facts: FactLoader,
  changedIn = (tree: string, phases: Phase[]): string[] => facts.changedSince(tree, { phases, ticks: [] }),
): string[] {
  const { workflow, state } = facts.run;
  const since = (tree: string | undefined, phases: Phase[]): string[] =>
    tree === undefined ? [] : changedIn(tree, phases);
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

/** The same for a run whose worktree is gone, against its branch. Undefined if there is a worktree, or no such branch. */
export async function changedOnBranch(facts: FactLoader): Promise<string[] | undefined> {
  const { run, storage, files } = facts;
  const repository = storage.project.hasLostWorktree ? (await files.git?.scan())?.repository : undefined;
  const tip = await repository?.resolve(`refs/heads/${run.state.worktree?.branch}`);
  if (!repository || !tip) return undefined;
  const changes = new Map<string, string[]>();
  for (const name of snapshotsInUse(run.state)) {
    const snapshot = await storedSnapshot(storage, name);
    if (!snapshot) return undefined;
    changes.set(name, await changedInCommit(repository, tip, snapshot, files.isWritable));
  }
  return changedSinceApproval(facts, (tree, phases) =>
    (changes.get(tree) ?? []).filter((path) => phases.some((phase) => matchesWrites(phase, path))),
  );
}

/** The files that a commit has otherwise than a snapshot. One that 0.1.0 stored has hashes and no tree. */
async function changedInCommit(
  repository: GitRepository,
  commit: string,
  { tree, files, repositories = [] }: CheckoutSnapshot,
  isWritable: (path: string) => boolean,
): Promise<string[]> {
  if (tree !== undefined) {
    const paths = repository.inFolder(changedFiles(await diffTrees(repository, tree, commit)));
    return paths.filter((path) => isWritable(path) && !files.some((file) => file.path === path));
  }
  const entries = [...(await listTree(repository, commit))];
  const paths = repository.inFolder(entries.flatMap(([path, { mode }]) => (mode === SUBMODULE ? [] : path)));
  const hashes = [...(await hashesInTree(repository, commit, paths.filter(isWritable)))];
  return diffHashes(
    files.filter(({ path }) => !repositories.some((nested) => path.startsWith(`${nested.path}/`))),
    hashes.map(([path, hash]) => ({ path, hash })),
  ).map(({ path }) => path);
}
