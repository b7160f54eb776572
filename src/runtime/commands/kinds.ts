// How the command loop treats each kind of command.
import type { Command } from '../../engine/commands.js';

/** These commands mean the same wherever the run has got to in the meantime, so they are retried after a race. */
export const RETRIED = new Set<Command['kind']>([
  'comment',
  'effect',
  'cancel',
  'restore',
  'allow',
  'audit',
  'recheck',
  'pull_request',
  'abandon',
  'queue',
]);
/** These neither judge files nor change any. An audit is saved only after its entries, or a violation could pass for accepted work. */
export const WITHOUT_FILES = new Set<Command['kind']>([
  'effect',
  'audit',
  'queue',
  'stop',
  'relay_request',
  'relayed_comment',
]);
/** These reach a run's children too. */
export const INHERITED = new Set<Command['kind']>(['allow', 'queue']);
/** These judge the project's files, so a merge by hand must be recorded first. */
export const JUDGING = new Set<Command['kind']>(['complete', 'approve', 'comment']);
/** No worker is called after these. A new child is its parent's to hand on. */
export const WITHOUT_WORKER = new Set<Command['kind']>(['start', 'effect', 'stop']);
