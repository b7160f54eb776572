// The schemas of what the public Runtime is given.

import * as z from 'zod/mini';
import { CALLBACK, checkArgument, fields, INTERNAL, LIST } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import type { AgentCommand, ReviewerCommand } from '../../engine/commands.js';
import type { RuntimeOptions, StartOptions } from '../options.js';

const [text, integer, flag] = [z.string(), z.int('a whole number'), z.boolean()];
const note = text;

/** The schema of a `Person`, who may have other fields too. */
export const PERSON = z.looseObject({ name: text }, 'an object with name');

const command = (shape: Parameters<typeof fields>[0], ...required: string[]): z.ZodMiniType =>
  fields({ kind: text, ...shape }, required);
const reviewer: typeof command = (shape, ...required) => command({ by: PERSON, ...shape }, 'by', ...required);

const COMMANDS: Record<(AgentCommand | ReviewerCommand)['kind'], z.ZodMiniType> = {
  complete: command({}),
  ask: command({ question: text }, 'question'),
  present: command({ widget: z.looseObject({ widget: text, title: text }, 'an object with widget, title') }, 'widget'),
  approve: reviewer({ note, review: integer, drifted: flag }),
  request_changes: reviewer({ note, review: integer }, 'note'),
  reply: reviewer({ text }, 'text'),
  answer: reviewer(
    { widget: text, answer: fields({ choose: LIST, confirm: flag, other: text, control: text, note }) },
    'answer',
  ),
  reopen: reviewer({ phase: text, note, keepDrafts: flag }, 'phase'),
  retract: reviewer({ seq: integer, type: text, subject: text }),
  skip: reviewer({ note }),
  restore: reviewer({}),
  queue: reviewer({}),
  accept: reviewer({ note }),
  allow: reviewer({ note, host: text, port: integer, read: text, write: text, command: text }),
  cancel: reviewer({ note }),
};

const EXECUTE_OPTIONS = fields({ seen: integer });

/** Checks the arguments of `Runtime.execute`. */
export function checkCommand(given: AgentCommand | ReviewerCommand, options: { seen?: number }): void {
  if (!Object.hasOwn(COMMANDS, given?.kind))
    throw new RunthroughError('usage', `Give command.kind as one of: ${Object.keys(COMMANDS).join(', ')}.`);
  checkArgument('command', given, COMMANDS[given.kind]);
  checkArgument('options', options, EXECUTE_OPTIONS);
}

const WORKFLOW = z.looseObject({ phases: LIST, artifacts_dir: text }, 'an object with phases, artifacts_dir');
const START_OPTIONS = fields(
  {
    ...{
      task: text,
      by: PERSON,
      id: text,
      tier: z.unknown(),
      skip: LIST,
      inputs: z.looseObject({}, 'an object'),
      worktree: flag,
      queue: flag,
      refactor: flag,
    },
    ticket: INTERNAL,
  } satisfies Record<keyof StartOptions, unknown>,
  ['task', 'by'],
);

/** Checks the arguments of `Runtime.start`. */
export function checkStart(workflow: unknown, options: StartOptions): void {
  checkArgument('workflow', workflow, WORKFLOW);
  checkArgument('options', options, START_OPTIONS);
}

/** The schema of `RuntimeOptions`. */
export const RUNTIME_OPTIONS = fields({
  ...{ root: text, reviewers: LIST, tracker: z.unknown(), extensions: LIST, clock: CALLBACK, runCommand: CALLBACK },
  ...{ env: z.unknown(), onCommand: CALLBACK, tape: flag, offline: flag, scratch: flag },
  ...{ ticketTracker: INTERNAL, store: INTERNAL, stateDir: INTERNAL, onCondition: INTERNAL, onProgress: INTERNAL },
} satisfies Record<keyof RuntimeOptions, unknown>);

/** The schema of a tracker's `Comment`. */
export const COMMENT = z.looseObject(
  { id: text, author: text, body: text, at: text },
  'an object with id, author, body, at',
);

/** The schema of the `since` of `log` and `evidence`. */
export const SINCE = z.optional(integer);
