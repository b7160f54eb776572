import { applyMerge, updateWorkingFiles } from '../../checkout/git/apply-merge.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, SUBMODULE } from '../../checkout/git/trees.js';
import type { Project } from '../../checkout/project.js';
import { matchesWrites } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import type { Merge, TreeUpdate } from '../../engine/entries.js';
import { lastWriter } from '../../engine/handlers/transitions.js';
import { phasesThrough } from '../../workflow/workflow.js';
import { updateSubmodules } from './prepare-worktree.js';

/** The whole repository of a project that may lie in one of its folders. */
export async function wholeRepository({ root, env }: Project): Promise<GitRepository | undefined> {
  const inner = await GitRepository.at(root, env);
  return inner?.prefix ? GitRepository.open(inner.layout, inner.root, env) : inner;
}

/** Carries out a sync, or the merge of a child's work, that the ledger has. `keep` gives the place for a file that someone changed in the meantime. */
export async function mergeInto(
  project: Project,
  merge: Merge | TreeUpdate,
  base: string,
  keep: (path: string) => string,
): Promise<void> {
  const repository = await wholeRepository(project);
  if (!repository) return;
  if (!('commit' in merge)) return updateWorkingFiles(repository, merge, keep);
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

/** The earliest phase that has to work again, so that each file comes before a phase that may write it. */
export function resolverOf(run: Run, conflicts: string[]): string | undefined {
  const writers = phasesThrough(run.workflow, lastWriter(run)?.id).filter(
    ({ id }) => !run.state.phases.get(id)?.skipped,
  );
  const places = conflicts.map((path) => writers.findLastIndex((phase) => matchesWrites(phase, path)));
  return lastWriter(run) && places.length > 0 ? writers[Math.min(...places)]?.id : undefined;
}
