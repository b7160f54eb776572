import type { Entry, EventName } from '../engine/entries.js';
import { ACCESS_KINDS } from '../workflow/sandbox.js';

/** The fields that an entry of any event may have. */
export const COMMON_FIELDS = ['seq', 'at', 'event', 'phase', 'actor', 'channel', 'comment'];

/** The fields that a matcher may name. Without this, a typo under `never` would be a check that always passes. */
export const EVENT_FIELDS: { [Name in EventName]: (keyof Entry<Name> & string)[] } = {
  'run.started': ['run', 'task', 'tier', 'base', 'skip', 'inputs', 'tracked', 'ticket', 'worktree', 'workflow'],
  'run.base_moved': ['from', 'to', 'conflicts'],
  'run.rechecked': [],
  'run.queued': [],
  'run.stopped': ['reason', 'message'],
  'run.repinned': ['note'],
  'run.conflicted': ['conflicts'],
  'run.merged': [],
  'children.started': ['children', 'errors'],
  'child.finished': ['name', 'locks'],
  'child.waiting': ['run'],
  'pull_request.updated': ['number', 'state', 'commit'],
  'pull_request.feedback': ['round'],
  'run.completed': ['tree'],
  'run.halted': ['attempts', 'note'],
  'run.cancelled': ['note'],
  'phase.entered': ['keep_label'],
  'phase.reopened': ['from', 'via', 'note', 'archived', 'voided', 'keep_drafts'],
  'phase.approved': ['auto', 'locks', 'commands', 'note'],
  'phase.skipped': ['via', 'reason', 'note', 'archived', 'voided'],
  'gate.blocked': ['reasons', 'summary', 'attempt'],
  'review.requested': ['artifacts', 'commands', 'because'],
  'review.approved': ['note'],
  'review.changes_requested': ['note', 'round'],
  'review.withdrawn': [],
  'widget.presented': ['widget'],
  'widget.answered': ['id', 'title', 'choose', 'confirm', 'other', 'control', 'note', 'voided'],
  'decision.recorded': ['type', 'subject', 'detail', 'rationale', 'asked', 'artifact', 'hash', 'voided'],
  'decision.retracted': ['type', 'subject', 'detail', 'rationale', 'decision'],
  'session.awaiting_input': ['question'],
  'session.reply_delivered': ['text'],
  'session.exited': [],
  'comment.ignored': ['reason', 'hint'],
  'hook.degraded': ['hook', 'error'],
  'hook.recovered': ['hook'],
  'hook.delivered': ['hook', 'label', 'post'],
  'guard.violated': ['path', 'change', 'was'],
  'guard.cleared': ['paths'],
  'guard.accepted': ['paths', 'note'],
  'sandbox.allowed': ['kind', 'target', 'note'],
  'artifact.restored': ['path', 'archived'],
};

/** Every event that a ledger can contain. */
export const EVENT_NAMES = Object.keys(EVENT_FIELDS) as EventName[];

/** The fields whose value is a mapping. */
export const MAPPING_FIELDS = ['ticket', 'worktree', 'workflow', 'widget', 'inputs'];
/** The fields whose value is a list. */
export const LIST_FIELDS = [
  'skip',
  'archived',
  'voided',
  'locks',
  'commands',
  'reasons',
  'summary',
  'artifacts',
  'choose',
  'paths',
  'conflicts',
  'children',
  'errors',
];

const HOOKS = ['label', 'comment'];

/** The fields that have a fixed set of values. */
export const FIELD_VALUES: { [Name in EventName]?: Record<string, string[]> } = {
  'phase.reopened': { via: ['reviewer', 'changes', 'blocked', 'sync', 'pull_request', 'repin'] },
  'phase.approved': { auto: ['true', 'false'] },
  'phase.skipped': { via: ['tier', 'reviewer', 'when'] },
  'comment.ignored': { reason: ['agent_authored', 'unauthorized', 'no_verdict', 'for_child'] },
  'guard.violated': { change: ['changed', 'deleted', 'added'] },
  'sandbox.allowed': { kind: [...ACCESS_KINDS] },
  'hook.degraded': { hook: HOOKS },
  'hook.recovered': { hook: HOOKS },
  'hook.delivered': { hook: HOOKS },
};
