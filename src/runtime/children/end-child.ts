// The two ways in which a child leaves its parent's phase: its work is taken, or it is cancelled.
import { cpSync } from 'node:fs';
import { RunthroughError } from '../../base/errors.js';
import { removeFolder } from '../../base/fs/files.js';
import type { Command, Run } from '../../engine/commands.js';
import { lastWriter } from '../../engine/handlers/transitions.js';
import { locksOf } from '../../engine/rules/locks.js';
import { openViolations } from '../../engine/rules/violations.js';
import { isOpen } from '../../engine/state.js';
import { childFolder } from '../../workflow/children.js';
import { isPrivate } from '../../workflow/privacy.js';
import { covers } from '../../workflow/workflow.js';
import { resolverOf } from '../files/merge-into.js';
import type { FamilyMember } from './types.js';

/** A refusal because the run has moved is no failure, since the next step starts from where it is now. */
async function record(handle: FamilyMember, command: Command, run: Run): Promise<void> {
  const { code, reasons } = await handle.commit(command, run);
  if (code && code !== 'stale') throw new RunthroughError('usage', reasons.join('\n'));
}

/** Locks a complete child's artifacts in its parent, and merges its worktree. A conflict goes back to the child. */
export async function finishChild(parent: FamilyMember, child: FamilyMember): Promise<void> {
  const [run, own] = [parent.latest, await child.open()];
  const { workflow, state } = own;
  const { phase = '', name, tree } = state.parent ?? {};
  const folder = childFolder({ id: phase }, name);
  const paths = workflow.phases
    .flatMap(({ id }) => locksOf(own, id) ?? [])
    .flatMap(({ path }) => (isPrivate(workflow, path) ? [] : folder + path));
  if (tree === undefined) return record(parent, { kind: 'finish_child', id: state.id, paths }, run);

  const { planChildMerge } = await import('../files/child-worktree.js');
  const merge = await planChildMerge({ run, storage: parent.storage }, { run: own, storage: child.storage });
  const resolver = resolverOf(own, merge.conflicts) ?? lastWriter(own)?.id ?? state.phase ?? '';
  if (merge.conflicts.length > 0) return record(child, { kind: 'conflict', ...merge, resolver }, own);
  const place = parent.facts(run).reader.locate(folder);
  removeFolder(place);
  cpSync(child.facts(own).reader.dir, place, { recursive: true, verbatimSymlinks: true });
  await record(parent, { kind: 'finish_child', id: state.id, paths, update: merge.update }, run);
}

/** Points a merged child at its parent's checkout, and removes its worktree. */
export async function removeMergedWorktree(parent: FamilyMember, child: FamilyMember): Promise<void> {
  const own = await child.read();
  const { worktree, branch } = parent.latest.state;
  if (own.state.parent?.tree) await record(child, { kind: 'leave_worktree', worktree, branch }, own);
  await (await import('../files/child-worktree.js')).removeChildWorktree(parent.project, own.state.id);
}

/** Cancels a child. What its agent changed beyond its permissions in the parent's checkout then blocks the parent. */
export async function abandonChild(parent: FamilyMember, child: FamilyMember): Promise<void> {
  await child.auditPending();
  const own = await child.open();
  const { workflow, state } = own;
  const violations = state.parent?.tree ? [] : openViolations({ ...own, facts: child.facts(own) });
  const found = violations.filter(({ path }) => !covers(`${workflow.artifacts_dir}/`, path));
  const { phase = '' } = (await parent.open()).state;
  if (found.length > 0) await record(parent, { kind: 'audit', phase, found }, parent.latest);
  if (isOpen(state.status)) await record(child, { kind: 'abandon' }, own);
}
