import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import type { Merge } from '../../engine/entries.js';
import { filesInTheWay } from './apply-merge.js';
import { commitTree } from './commit.js';
import { isAncestor, mergeBase, mergeCommits, scratchCommit } from './merge.js';
import { shortName } from './refs.js';
import type { GitRepository } from './repository.js';
import { changedFiles, diffIndex, diffTrees, editTree, listTree, writeTree } from './trees.js';
import { addToIndex, isStorable, remove } from './working-files.js';

/**
 * Works out the merge of some refs into the checkout, and changes nothing there. Uncommitted work stays uncommitted.
 * No commit has markers: at a conflict the commit takes the ref's side, and the working file gets both.
 */
export async function planMerge(
  repository: GitRepository,
  head: string,
  refs: string[],
  messageFor: (name: string, hasConflicts: boolean) => string,
): Promise<Merge & { conflicts: string[] }> {
  const incoming: string[] = [];
  for (const ref of refs) {
    const common = await mergeBase(repository, head, ref);
    if (!common)
      throw new RunthroughError(
        'usage',
        `The branch shares no commit with ${shortName(ref)}. In a shallow clone, run "git fetch --unshallow".`,
      );
    incoming.push(...changedFiles(await diffTrees(repository, common, ref)));
  }
  // A file that this side has renamed takes the other side's change under its new name.
  for (const ref of refs)
    incoming.push(...changedFiles(await diffTrees(repository, head, (await mergeCommits(repository, head, ref)).tree)));
  const before = await withWorkingVersions(repository, head, [...new Set(incoming)]);

  let [commit, after] = [head, before];
  const conflicts = new Set<string>();
  for (const ref of refs) {
    const theirs = (await repository.resolve(ref)) ?? ref;
    if (await isAncestor(repository, theirs, commit)) continue;
    const working = await mergeCommits(repository, await scratchCommit(repository, after, commit), shortName(ref));
    for (const path of working.conflicts) conflicts.add(path);
    after = working.tree;
    if (await isAncestor(repository, commit, theirs)) {
      commit = theirs;
      continue;
    }
    const merged = await mergeCommits(repository, commit, theirs);
    const entries = merged.conflicts.length > 0 ? await listTree(repository, theirs) : undefined;
    const edits = merged.conflicts.map((path) => ({ path, after: entries?.get(path) }));
    const message = messageFor(shortName(ref), edits.length > 0);
    commit = await commitTree(repository, await editTree(repository, merged.tree, edits), [commit, theirs], message);
  }
  const [obstacle] = filesInTheWay(repository.root, await diffTrees(repository, before, after));
  if (obstacle)
    throw new RunthroughError(
      'usage',
      `${obstacle} is not committed, and is in the way of a file or folder that the merge adds. Move it, and sync again.`,
    );
  return { head, commit, before, after, conflicts: [...conflicts] };
}

/** A commit's tree, with these paths as they are in the working folder. */
async function withWorkingVersions(repository: GitRepository, head: string, paths: string[]): Promise<string> {
  const staged = changedFiles(await diffIndex(repository, head)).filter((path) => paths.includes(path));
  if (staged.length > 0)
    throw new RunthroughError(
      'usage',
      `${staged[0]} has staged changes, and the merge changes it too. Commit or unstage them.`,
    );
  const isFile = (path: string): boolean => isStorable(join(repository.root, path));
  return repository.withTemporaryIndex(async (indexed) => {
    await indexed.git(['read-tree', head]);
    await remove(
      indexed,
      paths.filter((path) => !isFile(path)),
    );
    await addToIndex(indexed, paths.filter(isFile));
    return writeTree(indexed);
  });
}
