import * as z from 'zod';
import { STATUSES } from '../engine/state.js';
import { filledText, flag, list, mapping, named, numeric, text } from '../input/fields.js';
import { scriptedProofSchema } from '../proof/workflow/scripted-schema.js';
import { EVENT_NAMES } from './event-fields.js';

/** The version of the scenario format that this release reads and writes. */
export const SCHEMA_VERSION = 1;
/** The task of a scenario that gives none. */
export const DEFAULT_TASK = 'The task of this scenario.';
/** The reviewer of a scenario that lists none. */
export const DEFAULT_REVIEWER = 'owner';

/** An enum that, unlike a bare one, lets the other members of a union report the error when the value is no string. */
function word<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return z.string().meta({ enum: words }).pipe(z.enum(words));
}

const piece = z.union([flag, filledText]).optional();
const texts = z.union([filledText.transform((one) => [one]), z.array(filledText)]);
const wording = mapping({ contains: texts.optional(), lacks: texts.optional() });
const matchers = z.array(z.union([word(EVENT_NAMES), z.looseObject({ event: word(EVENT_NAMES) })]));
const decision = mapping({
  type: filledText,
  subject: text.optional(),
  detail: text.optional(),
  rationale: text.optional(),
  artifact: text.optional(),
  phase: text.optional(),
  actor: text.optional(),
});

const child = filledText.optional().describe('The child run that this is for: NAME, or PHASE/NAME.');

/** The shape of an `expect`. Only the keys that are given are checked. */
export const expectationSchema = mapping({
  in: child,
  children: z
    .record(z.string(), z.enum([...STATUSES, 'queued', 'absent']))
    .describe('The status of children, by name.'),
  status: z.enum(STATUSES).describe("The run's present status."),
  phase: filledText.describe('The present phase.'),
  phases: z.array(z.union([filledText, mapping({ skipped: filledText })])).describe('The exact walk so far.'),
  labels: z.array(filledText).describe('The exact labels that the tracker received, in order.'),
  events: matchers.describe('Entries that occur in this order, with any others between them.'),
  never: matchers.describe('No entry matches any of these.'),
  decisions: z.array(z.union([filledText, decision])).describe('The exact effective decisions, in order.'),
  locked: z.array(filledText).describe('Artifacts that are approved and unchanged.'),
  artifacts: z.record(z.string(), z.union([word(['present', 'absent']), wording])).describe('What each file is.'),
  task_document: wording.describe("Text that the agent's task document contains or lacks."),
  refused: piece.describe('Alone, and with no steps: the start is refused. True, or a piece of the message.'),
}).partial();

const outcome = {
  in: child,
  blocked: piece.describe('The step must be blocked: true, or a piece of the reasons.'),
  refused: piece.describe('The step must be refused: true, or a piece of the message.'),
};
const reviewer = { ...outcome, author: filledText.optional().describe('Default: the first reviewer.') };
const note = text.optional();
const target = {
  artifact: filledText.optional().describe('From the artifacts folder.'),
  path: filledText.optional().describe('From the project root.'),
};
const content = { fixture: filledText.optional().describe('A file in artifacts/, beside this one.'), text: note };

const by = z.enum(['agent']).optional().describe('The agent did it, past the guard, and an audit follows.');

/** The value of each kind of step. */
export const STEPS = {
  emit: mapping({ ...target, ...content, ...outcome }).describe('The agent writes a file, through the guard.'),
  complete: mapping(outcome).describe('The agent claims the phase.'),
  ask: mapping({ question: text, ...outcome }).describe('The agent asks a question.'),
  call: mapping({
    tool: filledText,
    args: z.unknown().optional(),
    returns: filledText.optional().describe('A piece of the text that the agent gets back.'),
    ...outcome,
  }).describe('The agent calls a tool.'),

  approve: mapping({ note, ...reviewer }),
  request_changes: mapping({ note: text, ...reviewer }),
  comment: mapping({ body: text, ...reviewer }).describe('Someone comments on the tracker.'),
  reply: mapping({ text, ...reviewer }),
  answer: mapping({
    choose: z.array(filledText).optional(),
    confirm: flag.optional(),
    other: text.optional(),
    control: z.enum(['back', 'exit']).optional(),
    note,
    ...reviewer,
  }).describe('A reviewer answers the open widget.'),
  reopen: mapping({ phase: filledText, note, keep_drafts: flag.optional(), ...reviewer }),
  retract: mapping({ type: filledText, subject: filledText.optional(), ...reviewer }),
  skip: mapping({ note, ...reviewer }),
  restore: mapping(reviewer),
  accept: mapping({ note, ...reviewer }).describe(
    'A reviewer accepts the changes that the agent made outside its permissions.',
  ),
  allow: mapping({
    host: filledText.optional(),
    port: numeric(z.int()).optional(),
    read: filledText.optional(),
    write: filledText.optional(),
    command: filledText.optional(),
    note,
    ...reviewer,
  }).describe('A reviewer widens the sandbox for this run.'),
  cancel: mapping({ note, ...reviewer }),

  edit: mapping({ in: child, ...target, ...content, by }).describe("A file is written behind the engine's back."),
  remove: mapping({ in: child, ...target, by }).describe("A file or folder is removed behind the engine's back."),
  command: mapping({
    name: filledText,
    exit: numeric(z.int()).optional(),
    error: filledText.optional().describe('In place of "exit": why there is no exit code, such as "timed out".'),
    output: note,
    proof: scriptedProofSchema
      .optional()
      .describe('What the proof makes of the tests. Default: proved if "exit" is 0, and else failed.'),
  }).describe("A command's result from now on."),
  tracker: z.enum(['down', 'up']),
  restart: mapping({}).describe('A new Runtime takes over the same files.'),
  advance: mapping(outcome).describe('What is pending is done.'),

  expect: expectationSchema.describe('A checkpoint.'),
  include: filledText.describe('A YAML list of steps.'),
};

/** The key that introduces a step, such as `emit` or `approve`. */
export type ScenarioStepKind = keyof typeof STEPS;
/** Every kind of step. */
export const STEP_KINDS = Object.keys(STEPS) as ScenarioStepKind[];

/** The shape of `scenario.yaml`. The loader validates each step separately, so errors name only that step's kind. */
export function manifestSchema<Step extends z.ZodType>(step: Step) {
  return mapping({
    schema_version: numeric(z.literal(SCHEMA_VERSION)).optional().describe('The version of this format. Default: 1.'),
    name: filledText.optional().describe("Default: the folder's name."),
    description: filledText.optional().describe('Given, when, then.'),
    requirement: filledText.optional().describe('The rule that this scenario holds the workflow to.'),
    workflow: filledText.optional().describe('A path or a shipped name. Default: the nearest workflow.yaml above.'),
    project: filledText.optional().describe('A folder whose files the temporary project starts with, committed.'),
    task: filledText.default(DEFAULT_TASK),
    tier: filledText.optional(),
    inputs: named(text).describe("Values for the workflow's inputs."),
    skip: list(filledText).describe('Phases that a reviewer skips at the start.'),
    reviewers: z.array(filledText).default([DEFAULT_REVIEWER]),
    steps: z.array(step),
    expect: expectationSchema.describe('What holds after the last step.'),
  });
}

/** Every form of a step, for editors. */
export function anyStepSchema(): z.ZodType {
  const bare = STEP_KINDS.filter(
    (kind) => !['expect', 'emit', 'edit', 'remove', 'answer', 'allow'].includes(kind),
  ).filter((kind) => STEPS[kind].safeParse({}).success);
  const keyed = STEP_KINDS.map((kind) => [kind, bare.includes(kind) ? STEPS[kind].nullable() : STEPS[kind]]);
  return z.union([
    z.enum(bare),
    mapping(Object.fromEntries(keyed)).partial().meta({ minProperties: 1, maxProperties: 1 }),
  ]);
}
