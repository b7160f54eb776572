import { applyMerge } from '../../checkout/git/apply-merge.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, SUBMODULE } from '../../checkout/git/trees.js';
import type { Project } from '../../checkout/project.js';
import type { Merge } from '../../engine/entries.js';
import { updateSubmodules } from './prepare-worktree.js';

/** The whole repository of a project that may lie in one of its folders. */
export async function wholeRepository({ root, env }: Project): Promise<GitRepository | undefined> {
  const inner = await GitRepository.at(root, env);
  return inner?.prefix ? GitRepository.open(inner.layout, inner.root, env) : inner;
}

/** Carries out a sync that the ledger has. `keep` gives the place for a file that someone changed in the meantime. */
export async function mergeInto(
  project: Project,
  merge: Merge,
  base: string,
  keep: (path: string) => string,
): Promise<void> {
  const repository = await wholeRepository(project);
  if (!repository) return;
  await applyMerge(repository, merge, keep);
  const moved = (await diffTrees(repository, merge.head, merge.commit)).filter(
    ({ after }) => after?.mode === SUBMODULE,
  );
  // A submodule that is left behind shows as a change, and must not keep every command from working.
  await updateSubmodules(
    project,
    base,
    moved.map(({ path }) => path),
  ).catch(() => {});
}
