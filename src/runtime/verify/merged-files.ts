// Compares a checkout with a run's files after the default branch has been merged in, as by "Update branch".
import { rebaseTree } from '../../checkout/git/merge.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { changedFiles, diffTrees, writeTree } from '../../checkout/git/trees.js';
import type { ProjectFiles } from '../files/snapshot.js';

/** A merge of the default branch that the ledger does not have. */
export interface UnrecordedMove {
  from: string;
  to: string;
}

/** Gives the tree with which the run ended, if it can be had. `present` is the checkout's. */
type EndedTree = (repository: GitRepository, present: string) => Promise<string | undefined>;

/** Corrects a list of `changed` paths for the merge: what it brought is no change, and what it should have brought is one. */
export async function changedBeyondMerge(
  project: ProjectFiles,
  { from, to }: UnrecordedMove,
  changed: string[],
  endedTree: EndedTree,
): Promise<string[]> {
  const working = await project.git?.scan();
  if (!working) return changed;
  return working.repository.withTemporaryObjects(async (repository) => {
    const present = await working.withIndex({ repository }, writeTree);
    const ended = await endedTree(repository, present);
    if (ended === undefined) return changed;
    const brought = repository.inFolder((await diffTrees(repository, from, to)).map(({ path }) => path));
    const isBrought = (path: string): boolean => brought.some((one) => `${path}/`.startsWith(`${one}/`));
    const differing = await diffTrees(repository, await rebaseTree(repository, ended, from, to), present);
    const unlike = repository
      .inFolder(changedFiles(differing))
      .filter((path) => isBrought(path) && project.isWritable(path));
    return [...changed.filter((path) => !isBrought(path)), ...unlike];
  });
}
