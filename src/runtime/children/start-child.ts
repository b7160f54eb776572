import { RunthroughError } from '../../base/errors.js';
import { makeFolder } from '../../base/fs/files.js';
import type { Run } from '../../engine/commands.js';
import type { PlannedChild } from '../../engine/entries.js';
import { scheduleOf } from '../../engine/rules/children.js';
import { emptyState } from '../../engine/state.js';
import { callOf, childFolder, childTier } from '../../workflow/children.js';
import { artifactsDirOf, phaseOf, type Workflow } from '../../workflow/workflow.js';
import type { FamilyMember } from './types.js';

/** A child's workflow as it is pinned: its artifacts lie in the parent's folder, and it may write none of the parent's files. */
function workflowFor({ workflow, state }: Run, name: string): Workflow {
  const phase = phaseOf(workflow, state.phase);
  const own = callOf(phase, name)?.workflow ?? workflow;
  const folderOf = (child: string): string =>
    `${artifactsDirOf(workflow, state.id)}/${childFolder(phase, child).slice(0, -1)}`;
  const siblings = (phase.parallel ?? []).flatMap((child) => (child.name === name ? [] : folderOf(child.name)));
  const { own_files, project_folders, sibling_folders = [] } = workflow;
  return {
    ...own,
    artifacts_dir: folderOf(name),
    own_files,
    project_folders,
    sibling_folders: [...sibling_folders, ...siblings],
  };
}

/** Starts a child that its parent has planned. A kill leaves either no run, or a whole one. */
export async function startChild(
  parent: FamilyMember,
  child: FamilyMember,
  { id, name, item, inputs }: PlannedChild,
): Promise<void> {
  const run = parent.latest;
  const { phase = '', tier, base, refactor, allowed, starter, team, queuedAt } = run.state;
  const workflow = workflowFor(run, name);
  const own = scheduleOf(run).hasWorktrees
    ? await (await import('../files/child-worktree.js')).makeChildWorktree({ run, storage: parent.storage }, id)
    : undefined;
  const { worktree, branch } = own ? { ...own, branch: undefined } : run.state;
  child.storage.project = own ? parent.project.inWorktree(own.worktree) : parent.project;
  makeFolder(child.project.folder(workflow.artifacts_dir));
  const { outcome, reasons } = await child.commit(
    {
      ...{ kind: 'start', run: id, task: item ?? run.state.task, by: { name: run.state.id }, inputs },
      ...{ base, refactor, allowed, worktree, branch, tier: childTier(workflow, tier) },
      ...{ ...team, starter, queued: queuedAt === undefined ? undefined : true },
      parent: { run: run.state.id, root: run.state.parent?.root ?? run.state.id, phase, name, tree: own?.tree },
    },
    { workflow, state: { ...emptyState(), id } },
  );
  if (outcome === 'refused') throw new RunthroughError('usage', reasons.join('\n'));
  if (own) await child.prepareWorktree({ isAudited: false });
}
