import type { Workflow } from '../workflow/workflow.js';
import type { Command, DecideResult, RepinCommand, ReviewerCommand, StartCommand } from './commands.js';
import type { Facts } from './facts.js';
import { allow } from './handlers/allow.js';
import { answer, retract } from './handlers/answers.js';
import { moveBase, recheck } from './handlers/base-move.js';
import { approve, claim, requestChanges } from './handlers/claims.js';
import {
  abandon,
  finishChild,
  leaveWorktree,
  relayedComment,
  relayRequest,
  returnConflict,
} from './handlers/family.js';
import { receivePullRequest } from './handlers/pull-request.js';
import { ask, present, reply } from './handlers/questions.js';
import { queue, stop } from './handlers/queue.js';
import { repin } from './handlers/repin.js';
import { cancel, reopen, restore, skip, start } from './handlers/run-control.js';
import { receiveComment, receiveReport } from './handlers/tracker-events.js';
import { accept, recordViolations } from './rules/violations.js';
import type { RunState } from './state.js';
import { Refusal, Transaction } from './transaction.js';

const NOT_FROM_A_PERSON = [
  'complete',
  'ask',
  'present',
  'comment',
  'effect',
  'audit',
  'stop',
  'move_base',
  'recheck',
  'pull_request',
  'finish_child',
  'relay_request',
  'relayed_comment',
  'abandon',
  'conflict',
  'leave_worktree',
];

/** Returns the entries that a command leads to, or a refusal. It is pure, and the only way in which a run changes. */
export function decide(workflow: Workflow, state: RunState, command: Command, facts: Facts): DecideResult {
  const tx = new Transaction(command.kind === 'repin' ? command.workflow : workflow, state, facts);
  try {
    if (isFromPerson(command)) {
      const { name, atTerminal, channel = 'library' } = command.by;
      tx.actor = name;
      tx.channel = channel;
      if (requiresReviewer(command) && !atTerminal && !facts.isReviewer(name))
        throw new Refusal('not_reviewer', `"${name}" is not a reviewer.`);
    }
    if (command.kind === 'repin') repin(tx, workflow, command);
    else dispatch(tx, command);
  } catch (thrown) {
    if (thrown instanceof Refusal) return { outcome: 'refused', ...thrown };
    throw thrown;
  }
  const { entries, reasons } = tx;
  return reasons
    ? { outcome: 'blocked', entries, state: tx.state, reasons }
    : { outcome: 'accepted', entries, state: tx.state };
}

/** Goes by `kind` and not by `by`, so that a reviewer's command without a name cannot pass for the agent's. */
export function isFromPerson(command: Command): command is StartCommand | ReviewerCommand | RepinCommand {
  return command.kind === 'start' ? command.parent === undefined : !NOT_FROM_A_PERSON.includes(command.kind);
}

/** Whether only a reviewer may give a command. Anyone may queue a run, or start one unless it skips phases or is a refactor. */
export function requiresReviewer(command: StartCommand | ReviewerCommand | RepinCommand): boolean {
  if (command.kind === 'queue') return false;
  return command.kind !== 'start' || (command.skip ?? []).length > 0 || command.refactor === true;
}

function dispatch(tx: Transaction, command: Exclude<Command, RepinCommand>): unknown {
  switch (command.kind) {
    case 'start':
      return start(tx, command);
    case 'complete':
      return claim(tx);
    case 'ask':
      return ask(tx, command.question);
    case 'present':
      return present(tx, command.widget);
    case 'approve':
      return approve(tx, command.note, command.review, command.drifted);
    case 'request_changes':
      return requestChanges(tx, command.note, command.review);
    case 'reply':
      return reply(tx, command.text);
    case 'answer':
      return answer(tx, command.answer, command.widget);
    case 'reopen':
      return reopen(tx, command.phase, command.note, command.keepDrafts);
    case 'retract':
      return retract(tx, command);
    case 'skip':
      return skip(tx, command.note);
    case 'restore':
      return restore(tx);
    case 'accept':
      return accept(tx, command.note);
    case 'allow':
      return allow(tx, command);
    case 'audit':
      return recordViolations(tx, command.phase, command.found);
    case 'queue':
      return queue(tx);
    case 'stop':
      return stop(tx, command);
    case 'cancel':
      return cancel(tx, command.note);
    case 'comment':
      return receiveComment(tx, command.comment);
    case 'move_base':
      return moveBase(tx, command.move, command.resolver);
    case 'recheck':
      return recheck(tx);
    case 'pull_request':
      return receivePullRequest(tx, command.report);
    case 'finish_child':
      return finishChild(tx, command);
    case 'relay_request':
      return relayRequest(tx, command);
    case 'relayed_comment':
      return relayedComment(tx, command.comment);
    case 'abandon':
      return abandon(tx);
    case 'conflict':
      return returnConflict(tx, command);
    case 'leave_worktree':
      return leaveWorktree(tx, command);
    case 'effect':
      return receiveReport(tx, command);
    default:
      throw new Refusal('invalid_argument', `There is no command "${(command satisfies never as Command).kind}".`);
  }
}
