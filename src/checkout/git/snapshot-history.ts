import type { CheckoutSnapshot } from '../types.js';
import { GitRepository } from './repository.js';
import { changedFiles, diffTrees, hashesInTree } from './trees.js';

/** For each of a series of snapshots, the hashes of its files. Those that are the same in all of their trees are left out. */
export async function hashesOfChanged(
  { root, env }: { root: string; env: NodeJS.ProcessEnv },
  snapshots: CheckoutSnapshot[],
): Promise<Map<string, string>[]> {
  const trees = [...new Set(snapshots.flatMap(({ tree }) => tree ?? []))];
  const repository = trees.length > 0 ? await GitRepository.at(root, env) : undefined;
  const inTrees = new Map<string | undefined, Map<string, string>>();
  if (repository) {
    const paths = new Set(snapshots.flatMap(({ files }) => files.map(({ path }) => path)));
    for (const tree of trees)
      for (const path of repository.inFolder(changedFiles(await diffTrees(repository, trees[0] ?? tree, tree))))
        paths.add(path);
    for (const tree of trees) inTrees.set(tree, await hashesInTree(repository, tree, [...paths]));
  }
  return snapshots.map(
    ({ tree, files }) =>
      new Map([...(inTrees.get(tree) ?? []), ...files.map(({ path, hash }): [string, string] => [path, hash])]),
  );
}
