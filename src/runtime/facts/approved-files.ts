import { changedFiles, diffTrees } from '../../checkout/git/trees.js';
import { matchesWrites } from '../../checkout/write-scope.js';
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
    if (snapshot?.tree === undefined) return undefined;
    const paths = repository.inFolder(changedFiles(await diffTrees(repository, snapshot.tree, tip)));
    changes.set(
      name,
      paths.filter((path) => files.isWritable(path) && !snapshot.files.some((file) => file.path === path)),
    );
  }
  return changedSinceApproval(facts, (tree, phases) =>
    (changes.get(tree) ?? []).filter((path) => phases.some((phase) => matchesWrites(phase, path))),
  );
}
