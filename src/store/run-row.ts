import type { Run } from '../engine/commands.js';
import { type Approvals, approvalsOf } from '../engine/rules/approvals.js';
import { awaitsPerson, isOpen, type RunState, type Status, unfinishedChildren } from '../engine/state.js';

/** What a list needs of a run. A shared store keeps it beside the ledger, from which it is derived. */
export interface RunRow {
  id: string;
  status: Status;
  phase: string | null;
  workflow: string;
  task: string;
  at: string;
  movedAt: number;
  parent?: string;
  root: string;
  hasChildren: boolean;
  waitsForChildren?: boolean;
  queued?: true;
  stopped?: RunState['stopped'];
  approvals?: Approvals;
  /** Whether its issue or pull request may have news for it, or it has a notification to send. */
  isFollowed: boolean;
}

/** The part of the inbox that a run is in. A child that has ended is in none. */
export function sectionOf(row: RunRow): 'waiting' | 'working' | 'ended' | 'hidden' {
  if (awaitsPerson(row)) return 'waiting';
  return isOpen(row.status) ? 'working' : row.parent ? 'hidden' : 'ended';
}

/** A run's row. */
export function rowOf({ workflow, state }: Run): RunRow {
  const { id, status, phase = null, task, at, movedAt, parent, stopped, ticket, worktree, pullRequest } = state;
  const isAsking = status === 'awaiting_review' || status === 'awaiting_input' || state.relayed !== undefined;
  const hasOpenPull = status === 'complete' && worktree !== undefined && (pullRequest?.state ?? 'open') === 'open';
  return {
    ...{ id, status, phase, workflow: workflow.name, task, at, movedAt, stopped },
    ...{ parent: parent?.run, root: parent?.root ?? id, hasChildren: state.childIds.length > 0 },
    waitsForChildren: unfinishedChildren(state).length > 0,
    queued: state.queuedAt === undefined ? undefined : true,
    approvals: state.review && approvalsOf(state),
    isFollowed:
      state.notification !== undefined || (ticket !== undefined && (isAsking || hasOpenPull || state.posts.size > 0)),
  };
}
