// Makes the two trees that a proof compares. Their objects are temporary, so the repository is never written.
import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, editTree, listTree, SUBMODULE, type TreeEdit, writeTree } from '../../checkout/git/trees.js';
import { addToIndex, isStorable, remove, type WorkingFiles } from '../../checkout/git/working-files.js';

const isCheckedOut = ({ root }: GitRepository, path: string): boolean =>
  entryAt(join(root, path, '.git')) !== undefined;

/** The same repository, which also finds the objects of its checked-out submodules. */
export function withSubmodules(repository: GitRepository, { inner }: WorkingFiles): GitRepository {
  return inner.nested
    .filter((path) => isCheckedOut(repository, path))
    .flatMap((path) => gitLayoutOf(join(repository.root, path), repository.env)?.commonDir ?? [])
    .reduce((known, gitDir) => known.withAlternate(join(gitDir, 'objects')), repository);
}

/** Writes the working files as a tree, with the files of each submodule in its place. */
export function captureWorkingTree(
  repository: GitRepository,
  files: WorkingFiles,
  isExcluded: (path: string) => boolean,
): Promise<string> {
  return files.withIndex({ repository, isLeftOut: isExcluded }, async (indexed) => {
    const checkedOut = files.inner.nested.filter((path) => isCheckedOut(repository, path));
    await remove(indexed, [...checkedOut, ...files.tracked().filter(isExcluded)]);
    const storable = files.inner.paths.filter((path) => isStorable(join(repository.root, path)));
    await addToIndex(indexed, storable);
    return writeTree(indexed);
  });
}

/** Writes a commit's files as a tree of the same form. It edits the tree `now`, to avoid reading the whole commit. */
export async function captureCommit(
  repository: GitRepository,
  commit: string,
  now: string,
  isExcluded: (path: string) => boolean,
): Promise<string> {
  const edits: TreeEdit[] = [];
  const include = async (path: string, entry: TreeEdit['after']): Promise<void> => {
    const isSubmodule = entry?.mode === SUBMODULE && isCheckedOut(repository, path);
    const tree = isSubmodule && (await repository.resolve(`${entry.id}^{tree}`));
    if (!tree) return void edits.push({ path, after: entry });
    for (const [inner, one] of await listTree(repository, tree)) await include(`${path}/${inner}`, one);
  };
  const changes = (await diffTrees(repository, now, commit)).filter(({ path }) => !isExcluded(path));
  for (const { path, after } of changes) await include(path, after);
  return editTree(repository, now, edits);
}
