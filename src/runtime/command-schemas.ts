import { RunthroughError } from '../base/errors.js';
import { AND_MORE, type Form, requireForm, requireOptions } from '../base/form.js';
import type { AgentCommand, Comment, ReviewerCommand } from '../engine/commands.js';
import type { RuntimeOptions, StartOptions } from './options.js';

export const PERSON: Form = { name: 'text', ...AND_MORE };
const by = PERSON;
const note = 'text?';

const COMMANDS: Record<(AgentCommand | ReviewerCommand)['kind'], Record<string, Form>> = {
  complete: {},
  ask: { question: 'text' },
  present: { widget: { widget: 'text', title: 'text', ...AND_MORE } },
  approve: { by, note, review: 'number?', drifted: 'boolean?' },
  request_changes: { by, note: 'text', review: 'number?' },
  reply: { by, text: 'text' },
  answer: {
    by,
    widget: 'text?',
    answer: { choose: 'list?', confirm: 'boolean?', other: 'text?', control: 'text?', note },
  },
  reopen: { by, phase: 'text', note },
  retract: { by, seq: 'number?', type: 'text?', subject: 'text?' },
  skip: { by, note },
  restore: { by },
  accept: { by, note },
  allow: { by, note, host: 'text?', port: 'number?', read: 'text?', write: 'text?', command: 'text?' },
  cancel: { by, note },
};

export function requireCommand(command: AgentCommand | ReviewerCommand): void {
  if (!Object.hasOwn(COMMANDS, command?.kind)) {
    throw new RunthroughError('usage', `Give command.kind as one of: ${Object.keys(COMMANDS).join(', ')}.`);
  }
  requireForm('command', command, { kind: 'text', ...COMMANDS[command.kind] });
}

export function requireStart(workflow: unknown, options: StartOptions): void {
  requireForm('workflow', workflow, { phases: 'list', artifacts_dir: 'text', ...AND_MORE });
  requireOptions(options, {
    task: 'text',
    by,
    id: 'text?',
    tier: 'unchecked',
    skip: 'list?',
    worktree: 'boolean?',
    refactor: 'boolean?',
    ticket: 'internal',
  });
}

export function requireRuntimeOptions(options: RuntimeOptions): void {
  requireOptions(options, {
    root: 'text?',
    reviewers: 'list?',
    tracker: 'unchecked',
    extensions: 'list?',
    clock: 'function?',
    runCommand: 'function?',
    env: 'unchecked',
    onCommand: 'function?',
    tape: 'boolean?',
    offline: 'boolean?',
    scratch: 'boolean?',
    ticketTracker: 'internal',
    store: 'internal',
    stateDir: 'internal',
    onCondition: 'internal',
    onProgress: 'internal',
  });
}

export function requireComment(comment: Comment): void {
  requireForm('comment', comment, { id: 'text', author: 'text', body: 'text', at: 'text', ...AND_MORE });
}
