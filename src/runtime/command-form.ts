import { RunthroughError } from '../base/errors.js';
import type { AgentCommand, Comment, ReviewerCommand } from '../engine/commands.js';

/** A value's type, with `?` if it may be left out; or the forms of its fields. */
type Form = `${'text' | 'number' | 'boolean' | 'list'}${'' | '?'}` | { [field: string]: Form };

const by: Form = { name: 'text' };
const note = 'text?';

const COMMANDS: Record<(AgentCommand | ReviewerCommand)['kind'], Form> = {
  complete: {},
  ask: { question: 'text' },
  present: { widget: { widget: 'text', title: 'text' } },
  approve: { by, note, review: 'number?', drifted: 'boolean?' },
  request_changes: { by, note: 'text', review: 'number?' },
  reply: { by, text: 'text' },
  answer: { by, widget: 'text?', answer: { choose: 'list?', confirm: 'boolean?', other: 'text?', note } },
  reopen: { by, phase: 'text', note },
  retract: { by, seq: 'number?', type: 'text?', subject: 'text?' },
  skip: { by, note },
  restore: { by },
  accept: { by, note },
  cancel: { by, note },
};

const TESTS: Record<string, (value: unknown) => boolean> = {
  text: (value) => typeof value === 'string',
  number: Number.isInteger,
  boolean: (value) => typeof value === 'boolean',
  list: Array.isArray,
};

/** Types do not bind a caller in plain JavaScript, and what a command carries goes into the ledger for good. */
function requireForm(name: string, value: unknown, form: Form): void {
  const fault = (wanted: string): Error =>
    new RunthroughError('usage', `Give ${name} as ${wanted}; see docs/library.md.`);
  if (typeof form === 'string') {
    const type = form.replace('?', '');
    if (!TESTS[type]?.(value) && (value !== undefined || type === form))
      throw fault(type === 'text' ? type : `a ${type}`);
    return;
  }
  if (typeof value !== 'object' || value === null) throw fault(`an object with ${Object.keys(form).join(', ')}`);
  for (const [field, inner] of Object.entries(form)) requireForm(`${name}.${field}`, Reflect.get(value, field), inner);
}

export function requireCommand(command: AgentCommand | ReviewerCommand): void {
  if (!Object.hasOwn(COMMANDS, command?.kind)) {
    throw new RunthroughError('usage', `Give command.kind as one of: ${Object.keys(COMMANDS).join(', ')}.`);
  }
  requireForm('command', command, COMMANDS[command.kind]);
}

export function requireStart(workflow: unknown, options: unknown): void {
  requireForm('workflow', workflow, { phases: 'list', artifacts_dir: 'text' });
  requireForm('options', options, { task: 'text', by, id: 'text?', skip: 'list?', worktree: 'boolean?' });
}

export function requireComment(comment: Comment): void {
  requireForm('comment', comment, { id: 'text', author: 'text', body: 'text', at: 'text' });
}
