// The commands with which Runthrough keeps a run and its children in step.
import { childFolder } from '../../workflow/children.js';
import { phaseOf } from '../../workflow/workflow.js';
import type { Comment, FamilyCommand } from '../commands.js';
import { lockOf, truncateList } from '../rules/locks.js';
import { unfinishedChildren } from '../state.js';
import { Refusal, type Transaction } from '../transaction.js';
import { goBack } from './transitions.js';

type Given<Kind> = Extract<FamilyCommand, { kind: Kind }>;

/** Takes a complete child's work, and locks the artifacts that it approved. */
export function finishChild(tx: Transaction, { id, paths, update }: Given<'finish_child'>): void {
  const child = unfinishedChildren(tx.state).find((one) => one.id === id);
  if (!child) throw new Refusal('stale', `The run does not wait for ${id}.`);
  const { phase, facts } = tx;
  const { name, box } = child;
  const files = facts.artifacts([childFolder(phase, name)]).filter(({ path }) => paths.includes(path));
  tx.record({
    event: 'child.finished',
    phase: phase.id,
    name,
    box,
    locks: files.map((file) => lockOf(file, facts)),
    update,
  });
}

/** Has the tracker show a descendant's review or question, or no longer show one. */
export function relayRequest(tx: Transaction, { run, request }: Given<'relay_request'>): void {
  tx.record({ event: 'child.waiting', phase: tx.state.phase, run, request });
}

/** Counts a comment that went to a descendant. */
export function relayedComment(tx: Transaction, { id, author }: Comment): void {
  if (tx.state.comments.has(id)) return;
  tx.comment = id;
  tx.record({ event: 'comment.ignored', phase: tx.state.phase, actor: author, reason: 'for_child' });
}

/** Cancels a child whose parent no longer waits for it. */
export function abandon(tx: Transaction): void {
  tx.requireOpen('cancel');
  const note = `${tx.state.parent?.run} no longer waits for it.`;
  tx.record({ event: 'run.cancelled', phase: tx.state.phase, actor: 'runthrough', note });
}

/** Sends a complete child back, to resolve the conflicts between its change and its siblings'. */
export function returnConflict(tx: Transaction, { tree, update, conflicts, resolver }: Given<'conflict'>): void {
  tx.require('return a conflict', 'complete');
  tx.actor = 'runthrough';
  tx.record({ event: 'run.conflicted', phase: tx.state.phase, tree, update, conflicts });
  const work = `Other children's changes were merged in, and these files conflict with them. Make each one do what both sides \
meant, and remove any conflict markers.`;
  goBack(tx, phaseOf(tx.workflow, resolver), 'sync', [work, ...truncateList(conflicts)].join('\n'));
}

/** Records that a child's worktree is merged, so that it can be removed. */
export function leaveWorktree(tx: Transaction, { worktree, branch }: Given<'leave_worktree'>): void {
  tx.require('leave the worktree', 'complete');
  tx.record({ event: 'run.merged', phase: tx.state.phase, worktree, branch });
}
