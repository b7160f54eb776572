import type { Workflow } from '../workflow/workflow.js';
import type { Command, ReviewerCommand, Start, Verdict } from './commands.js';
import type { Facts } from './facts.js';
import { allow } from './handlers/allow.js';
import { answer, retract } from './handlers/answers.js';
import { approve, claim, requestChanges } from './handlers/claims.js';
import { ask, present, reply } from './handlers/questions.js';
import { cancel, reopen, restore, skip, start } from './handlers/run-control.js';
import { receiveComment, receiveReport } from './handlers/tracker-events.js';
import { accept, recordViolations } from './rules/violations.js';
import type { RunState } from './state.js';
import { Refusal, Turn } from './transaction.js';

/** The one way in which a run changes: the entries that a command leads to, or a refusal. It changes no argument. */
export function decide(workflow: Workflow, state: RunState, command: Command, facts: Facts): Verdict {
  const turn = new Turn(workflow, state, facts);
  try {
    if (isFromPerson(command)) {
      const { name, atTerminal, channel = 'library' } = command.by;
      turn.actor = name;
      turn.channel = channel;
      const needsReviewer = isForReviewer(command);
      if (needsReviewer && !atTerminal && !facts.isReviewer(name)) throw new Refusal(`"${name}" is not a reviewer.`);
    }
    carryOut(turn, command);
  } catch (thrown) {
    if (thrown instanceof Refusal) return { outcome: 'refused', ...thrown };
    throw thrown;
  }
  const { entries, reasons } = turn;
  return reasons
    ? { outcome: 'blocked', entries, state: turn.state, reasons }
    : { outcome: 'accepted', entries, state: turn.state };
}

/** By kind, so that a reviewer's command that names nobody cannot pass for the agent's. */
export function isFromPerson(command: Command): command is Start | ReviewerCommand {
  return !['complete', 'ask', 'present', 'comment', 'effect', 'audit'].includes(command.kind);
}

/** Anyone may start a run, but only a reviewer may start one that asks for less. */
export function isForReviewer(command: Start | ReviewerCommand): boolean {
  return command.kind !== 'start' || (command.skip ?? []).length > 0 || command.refactor === true;
}

function carryOut(turn: Turn, command: Command): unknown {
  switch (command.kind) {
    case 'start':
      return start(turn, command);
    case 'complete':
      return claim(turn);
    case 'ask':
      return ask(turn, command.question);
    case 'present':
      return present(turn, command.widget);
    case 'approve':
      return approve(turn, command.note, command.review, command.drifted);
    case 'request_changes':
      return requestChanges(turn, command.note, command.review);
    case 'reply':
      return reply(turn, command.text);
    case 'answer':
      return answer(turn, command.answer, command.widget);
    case 'reopen':
      return reopen(turn, command.phase, command.note);
    case 'retract':
      return retract(turn, command);
    case 'skip':
      return skip(turn, command.note);
    case 'restore':
      return restore(turn);
    case 'accept':
      return accept(turn, command.note);
    case 'allow':
      return allow(turn, command);
    case 'audit':
      return recordViolations(turn, command.phase, command.found);
    case 'cancel':
      return cancel(turn, command.note);
    case 'comment':
      return receiveComment(turn, command.comment);
    case 'effect':
      return receiveReport(turn, command);
    default:
      throw new Refusal(`There is no command "${(command satisfies never as Command).kind}".`, true);
  }
}
