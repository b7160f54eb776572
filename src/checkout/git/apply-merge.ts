import { cpSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { entryAt, isFolder, listFolder, makeFolder, walk } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import type { Merge, TreeUpdate } from '../../engine/entries.js';
import type { GitRepository } from './repository.js';
import { changedFiles, diffIndex, diffTrees, indexInfo, SUBMODULE, type TreeChange } from './trees.js';
import { WorkingFiles } from './working-files.js';

/**
 * Brings the working files, the index and the branch to a merge's result. It can be repeated after a kill. A file that
 * is neither as the merge found it nor as it leaves it is first copied to the path that `keep` gives.
 */
export async function applyMerge(
  repository: GitRepository,
  merge: Merge,
  keep: (path: string) => string,
): Promise<void> {
  const { head, commit } = merge;
  // Either it is done, or a person has gone on from here.
  if ((await repository.resolve('HEAD')) !== head) return;
  await updateWorkingFiles(repository, merge, keep);
  const committed = await diffTrees(repository, head, commit);
  for (const { path } of committed.filter(({ after: entry }) => entry?.mode === SUBMODULE))
    makeFolder(join(repository.root, path));
  await repository.git(['update-index', '-z', '--index-info'], { input: indexInfo(committed, commit) });
  await repository.git(['update-ref', '-m', 'merge: runthrough sync', 'HEAD', commit, head]);
}

/** As `applyMerge`, for the working files alone. */
export async function updateWorkingFiles(
  repository: GitRepository,
  { before, after }: TreeUpdate,
  keep: (path: string) => string,
): Promise<void> {
  const { root } = repository;
  const files = await WorkingFiles.scan(repository);
  const [edited, pending] = await files.withIndex({ idsOnly: true }, async (indexed) => [
    new Set(changedFiles(await diffIndex(indexed, before))),
    new Set(changedFiles(await diffIndex(indexed, after))),
  ]);
  const all = await diffTrees(repository, before, after);
  const changes = all.filter(({ path }) => pending.has(path));
  const changed = changes.map(({ path }) => path).filter((path) => edited.has(path));
  for (const path of [...changed, ...filesInTheWay(root, all)]) {
    const file = join(root, path);
    if (!entryAt(file) || entryAt(keep(path))) continue;
    makeFolder(dirname(keep(path)));
    cpSync(file, keep(path), { recursive: true, verbatimSymlinks: true });
  }
  for (const { path } of changes.filter((change) => !change.after && change.before?.mode !== SUBMODULE))
    removeWithEmptyFolders(root, path);
  await repository.withTemporaryIndex(async (indexed) => {
    const input = changes.flatMap(({ path, after: entry }) => (entry ? `${path}\0` : [])).join('');
    await indexed.git(['read-tree', after]);
    await indexed.git(['checkout-index', '--force', '-z', '--stdin'], { input });
  });
}

/** The working files that these changes do not know of, and would remove to put a file in a folder's place, or the reverse. */
export function filesInTheWay(root: string, changes: TreeChange[]): string[] {
  const known = new Set(changes.map(({ path }) => path));
  const found = changes.flatMap(({ path, after }) => {
    if (!after) return [];
    const above = path
      .split('/')
      .map((_, depth, parts) => parts.slice(0, depth).join('/'))
      .slice(1);
    const file = above.find((folder) => entryAt(join(root, folder))?.isDirectory() === false);
    if (file !== undefined) return file;
    const isFolderNow = after.mode !== SUBMODULE && entryAt(join(root, path))?.isDirectory();
    return isFolderNow ? [...walk(join(root, path))].map((inner) => `${path}/${inner}`) : [];
  });
  return [...new Set(found)].filter((path) => !known.has(path));
}

/** An agent may have put a link in a folder's place, which must not be followed. */
function removeWithEmptyFolders(root: string, path: string): void {
  const file = join(root, path);
  if (realTarget(dirname(file)) !== dirname(file) || entryAt(file)?.isDirectory()) return;
  rmSync(file, { force: true });
  for (
    let folder = dirname(file);
    folder !== root && isFolder(folder) && listFolder(folder).length === 0;
    folder = dirname(folder)
  )
    rmdirSync(folder);
}
