// Merges the default branch into a run's branch.
import { RunthroughError } from '../base/errors.js';
import { isRunning } from '../base/process/identity.js';
import { gitLayoutOf } from '../checkout/git/layout.js';
import { isAncestor, mergeCommits } from '../checkout/git/merge.js';
import { planMerge } from '../checkout/git/plan-merge.js';
import { defaultBranch, defaultBranchCandidates, readBranch, readRef, shortName } from '../checkout/git/refs.js';
import { fetchOrigin } from '../checkout/git/remote.js';
import type { GitRepository } from '../checkout/git/repository.js';
import { whyNotOn } from '../checkout/git/unfinished.js';
import type { Run } from '../engine/commands.js';
import { lastWriter } from '../engine/handlers/transitions.js';
import { unfinishedChildren } from '../engine/state.js';
import { BLOBS } from '../store/layout.js';
import { baseAt, moveTo } from './files/base-move.js';
import { HAS_CONFLICTS } from './files/commits.js';
import { resolverOf, wholeRepository } from './files/merge-into.js';
import { accepted, type Result, refused } from './result.js';
import type { RunHandle } from './run-handle.js';
import { onlyAtHome } from './supervise-run.js';

/** The result of a sync. `failures` are those of setting the worktree up again. */
export type SyncResult = Result & { failures?: string[] };

/** How far a run is behind the default branch, as that was last fetched. */
export interface Behind {
  branch: string;
  commits: number;
  /** The committed files that would conflict. */
  conflicts: string[];
}

/** Fetches, merges, moves the run's base, and checks its approvals there. A poll sets the worktree up only after a merge. */
export async function syncRun(handle: RunHandle, isPoll = false): Promise<SyncResult> {
  const audited = await handle.auditPending();
  const obstacle = await whyNotNow(handle, await handle.open());
  if (obstacle) return refused('wrong_status', `Cannot sync: ${obstacle}`);
  const { project, storage } = handle;
  await fetchOrigin(project, handle.latest.state.worktree?.branch);
  const entries = [...audited, ...(await handle.followBase(await handle.open()))];
  const run = await handle.open();
  const { base = '', status } = run.state;
  const repository = await wholeRepository(project);
  const head = await repository?.resolve('HEAD');
  if (!repository || !head) throw new RunthroughError('usage', 'There is no commit here to merge into.');
  const refs = await incomingRefs(repository, head);
  if (status === 'complete' && refs.length > 0 && head !== base && (await isMerged(repository, head)))
    return refused('nothing_to_do', "Cannot sync: the default branch has this run's change already.");

  if (refs.length > 0) {
    const branch = readBranch(repository.layout) ?? 'HEAD';
    const messageFor = (name: string, hasConflicts: boolean): string =>
      `Merge ${name} into ${branch}${hasConflicts ? `\n\n${HAS_CONFLICTS}` : ''}`;
    const { conflicts: all, ...merge } = await planMerge(repository, head, refs, messageFor);
    const inner = (await handle.facts(run).files.git?.scan())?.repository ?? repository;
    const conflicts = inner.inFolder(all);
    const resolver = resolverOf(run, conflicts);
    if (all.length > 0 && (!resolver || conflicts.length < all.length))
      return refused(
        'not_allowed',
        `Cannot sync: no phase so far may write all of the files that conflict. Merge by hand, which the run follows.\n${all.join('\n')}`,
      );
    const to = await baseAt(repository, base, merge.commit);
    const move = await moveTo(run, storage, inner, { to, entries: await handle.entriesSince(0) });
    // A reviewer may have set an agent to work while the merge was worked out.
    if ((await handle.read()).state.movedAt !== run.state.movedAt)
      return refused('stale', 'The run has moved on. Sync it again.');
    const result = await handle.commit({ kind: 'move_base', move: { ...move, merge, conflicts }, resolver }, run);
    if (result.outcome === 'refused') return result;
    entries.push(...result.entries);
  }
  const failures =
    run.state.worktree && (refs.length > 0 || !isPoll) && handle.latest.state.conflicts.length === 0
      ? await handle.prepareWorktree({ isAudited: lastWriter(run) !== undefined })
      : [];
  return { ...accepted([...entries, ...(await handle.followBase(await handle.open()))]), failures };
}

async function whyNotNow(handle: RunHandle, { state }: Run): Promise<string | undefined> {
  const { root, env } = handle.project;
  const layout = gitLayoutOf(root, env);
  if (state.base === undefined || !layout) return 'the run did not begin at a git commit.';
  if (handle.storage.isReviewCopy(state)) return onlyAtHome(handle.latest);
  if (state.parent) return `it is a child run. Sync ${state.parent.run}.`;
  if (unfinishedChildren(state).length > 0) return 'its children are still at work. Wait until they have finished.';
  if (state.status === 'cancelled') return 'the run is cancelled.';
  if (state.violations.size > 0)
    return "there are changes outside the agent's permissions. Put them back, or accept them.";
  const baseline = await handle.storage.getJson<{ owner: string }>(BLOBS.baseline.agent);
  const isSupervised = state.status === 'working' && (await handle.supervisor()) && !(await handle.lastStop());
  if (isSupervised || (baseline && isRunning(baseline.owner)))
    return 'an agent is at work. Stop it, or wait for its review.';
  return whyNotOn(layout, state.branch);
}

/** What others have pushed to the run's own branch, and then the default branch, as far as `head` lacks them. */
async function incomingRefs(repository: GitRepository, head: string): Promise<string[]> {
  const refs: string[] = [];
  for (const ref of new Set([
    `refs/remotes/origin/${readBranch(repository.layout)}`,
    await defaultBranch(repository),
  ])) {
    const tip = ref && (await repository.resolve(ref));
    if (ref && tip && !(await isAncestor(repository, tip, head))) refs.push(ref);
  }
  return refs;
}

async function isMerged(repository: GitRepository, head: string): Promise<boolean> {
  const ref = await defaultBranch(repository);
  return ref !== undefined && (await isAncestor(repository, head, ref));
}

/** Whether the checkout that the project is in has all of a complete run's own branch. */
export async function isMergedHere(handle: RunHandle): Promise<boolean> {
  const { status, worktree, parent } = (await handle.read()).state;
  if (status !== 'complete' || !worktree || parent) return false;
  const { home, env } = handle.project;
  return isAncestor({ root: home, env }, `refs/heads/${worktree.branch}`, 'HEAD');
}

/** Undefined if the run is up to date, or has nothing left to merge. It fetches nothing, and writes nothing. */
export async function behindOf(handle: RunHandle): Promise<Behind | undefined> {
  const { base, status, worktree, pullRequest, parent } = (await handle.read()).state;
  const { root, env, hasLostWorktree } = handle.project;
  const isOver =
    status === 'cancelled' || (status === 'complete' && (!worktree || (pullRequest?.state ?? 'open') !== 'open'));
  const layout = base === undefined || parent || isOver || hasLostWorktree ? undefined : gitLayoutOf(root, env);
  if (!layout) return undefined;
  const tips = defaultBranchCandidates(env).flatMap((ref) => readRef(layout, ref) ?? []);
  if (tips.length > 0 && tips.every((tip) => tip === base)) return undefined;
  const repository = await wholeRepository(handle.project);
  const ref = repository && (await defaultBranch(repository));
  const commits = ref ? Number(await repository.git(['rev-list', '--count', `HEAD..${ref}`, '--'])) : 0;
  if (
    !ref ||
    commits === 0 ||
    (status === 'complete' && (await isMerged(repository, (await repository.resolve('HEAD')) ?? '')))
  )
    return undefined;
  const merged = await repository.withTemporaryObjects((one) => mergeCommits(one, 'HEAD', ref)).catch(() => undefined);
  return { branch: shortName(ref), commits, conflicts: merged?.conflicts ?? [] };
}
