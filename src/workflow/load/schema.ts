import * as z from 'zod';
import { filledText, flag, list, mapping, name, named, numeric, oneOrMore, orEmpty, text } from '../../input/fields.js';
import { LIMITS } from '../../input/limits.js';
import { INPUT_TYPES } from '../inputs.js';
import { commandsSchema } from './read-commands.js';

const MAX_PHASES = 500;

/** The keys that set a phase's permissions. `runthrough.yaml` adds to them under the same names. */
export const PERMISSION_KEYS = {
  writes: list(filledText).describe('Globs, from the project root, that the agent may write. "!glob" excludes.'),
  shell: z
    .union([z.array(z.union([filledText, mapping({ command: filledText })])), flag])
    .nullish()
    .transform((shell) => shell || [])
    .describe(
      'true for any command line, in the sandbox. Or a list: the first words of each command, or {command: name} for a named one.',
    ),
  reads: z.array(filledText).optional().describe('Globs. If given, the agent works in a copy that holds only these.'),
  mcp: oneOrMore.unwrap().optional().describe("Names of the project's MCP servers, whose tools the agent gets."),
  web: flag.optional().describe('The agent may search and read the public web.'),
};

/** A condition as `workflow.yaml` spells it. `readCondition` checks that it has exactly one key. */
export interface WrittenCondition {
  file_exists?: string;
  file_has_sections?: string[];
  file_contains?: string[];
  file_validates?: string[];
  field_equals?: string[];
  file_has_checkboxes?: string;
  checkboxes_done?: string;
  file_confirmed?: string[];
  decision_exists?: string;
  decision_subject_exists?: string[];
  command_succeeds?: string;
  phase_skipped?: string;
  tier?: string;
  input?: string | string[];
  any?: WrittenCondition[];
  all?: WrittenCondition[];
  not?: WrittenCondition;
}

function conditionSchema(added: string[]): z.ZodType<WrittenCondition> {
  const pair = (form: string): z.ZodType<string[]> => z.array(filledText).length(2, `Write it as ${form}.`);
  const several = z.lazy(() => z.array(condition).min(1, 'List at least one condition.'));
  const condition: z.ZodType<WrittenCondition> = mapping({
    file_exists: filledText.describe('The file exists and is not empty.'),
    file_has_sections: z
      .array(filledText)
      .min(2, 'Write it as [file, Heading, …].')
      .describe('[file, Heading, …]: each heading is there, with more than placeholders under it.'),
    file_contains: pair('[file, text]').describe('[file, text]: the file holds the text.'),
    file_validates: pair('[file, Schema]').describe('[file, Schema]: the JSON or YAML file fits the schema.'),
    field_equals: z
      .array(text)
      .length(3, 'Write it as [file, field, value].')
      .describe('[file, field, value]: that field of the JSON or YAML file, or of its front matter, has the value.'),
    file_has_checkboxes: filledText.describe('The file has a checkbox, open or not.'),
    checkboxes_done: filledText.describe('The file has a checkbox, and none is open.'),
    file_confirmed: pair('[file, type]').describe('[file, type]: a reviewer confirmed the file as it is now.'),
    decision_exists: filledText.describe('A decision of this type is in effect.'),
    decision_subject_exists: pair('[type, subject]').describe('[type, subject]: such a decision is in effect.'),
    command_succeeds: filledText.describe('The named command exits 0.'),
    phase_skipped: filledText.describe('That phase was skipped.'),
    tier: filledText.describe('The run has this tier.'),
    input: z
      .union([filledText, pair('[name, value]')])
      .describe('[name, value]: the input has the value. A name alone: it is true.'),
    any: several.describe('At least one of these holds.'),
    all: several.describe('Each of these holds.'),
    not: z.lazy(() => condition).describe('This does not hold.'),
    ...Object.fromEntries(added.map((key) => [key, z.unknown()])),
  })
    .partial()
    .meta({ minProperties: 1, maxProperties: 1, patternProperties: { '^[^.]+\\.[^.]+$': {} } });
  return condition;
}

/** The shape of `workflow.yaml`, with the conditions that its extensions add. */
export function workflowSchema(addedConditions: string[] = []) {
  const condition = conditionSchema(addedConditions);
  const names = list(filledText);
  const attempts = 'Give a whole number, 1 or more.';
  const count = (most: number): z.ZodType<number> => {
    const remedy = `Give a whole number from 1 to ${most}.`;
    return numeric(z.int(remedy).min(1, remedy).max(most, remedy));
  };
  const call = {
    workflow: filledText.describe("The child's workflow: a file, a folder or a shipped name."),
    inputs: named(text).describe("Values for the child's inputs."),
  };
  const phase = mapping({
    id: name.describe('Unique, and not "complete".'),
    name: filledText.optional().describe('A title for people. Default: the id.'),
    label: filledText.optional().describe('The tracker label, after the prefix. Default: the id.'),
    keep_label: flag.optional().describe('The tracker keeps the label that it has.'),
    instructions: filledText.optional().describe('A Markdown file beside the workflow, for the agent.'),
    prompt: filledText.optional().describe('Text for the agent, after any instructions.'),
    artifacts_out: names.describe('Files, or folders ending in "/", that this phase owns and must produce.'),
    artifacts_optional: names.describe('Owned likewise, but not required.'),
    generated: names.describe('Those of its artifacts that only an extension writes.'),
    ticks: names.describe("Earlier phases' Markdown artifacts whose checkboxes this phase may tick."),
    appends: z.array(filledText).optional().describe("Earlier phases' artifacts to whose end this phase may add."),
    ...PERMISSION_KEYS,
    reads_at: z.enum(['base']).optional().describe('Take that copy from the commit that the run began at.'),
    role: name.optional().describe('Who works here. Default: "agent". "none": no agent is started.'),
    private: names.describe('Those of its artifacts that only reviewers and one role see.'),
    private_to: name.optional().describe("That role. Default: this phase's."),
    prerequisites: list(condition).describe('Conditions that must all hold to leave the phase.'),
    advance: z.enum(['review', 'auto', 'auto_if_empty']).default('review').describe('Who approves the phase.'),
    review_if: condition
      .optional()
      .describe('Tested once the gate holds. Unless it is false, a person reviews the phase, at any tier.'),
    on_changes: filledText.optional().describe('Where a request for changes goes. Default: this phase.'),
    on_blocked: mapping({
      reopen: filledText.describe('This phase or an earlier one.'),
      attempts: numeric(z.int(attempts).min(1, attempts)).describe('The blocked claim that halts the run.'),
    })
      .optional()
      .describe('Where a blocked claim sends the run.'),
    review_rounds: count(100).optional().describe('The request for changes that halts the run.'),
    keep_drafts: flag.optional().describe('Going back from here keeps later artifacts, to be approved again.'),
    skippable: flag.default(false).describe('A reviewer may skip it.'),
    when: condition.optional().describe('Tested on entry. If it is false, the phase is skipped.'),
    parallel: named(
      mapping({ ...call, when: condition.optional().describe('If it is false, this child is left out.') }),
    )
      .refine((children) => Object.keys(children).length > 0, 'Name at least one child.')
      .refine((children) => Object.keys(children).length <= LIMITS.children, `Keep to ${LIMITS.children} children.`)
      .optional()
      .describe('Child runs by name, which work at the same time.'),
    for_each: mapping({
      items: filledText.describe("An earlier phase's artifact: Markdown with checkboxes, or a JSON or YAML list."),
      field: filledText.optional().describe('The field of that JSON or YAML file that holds the list.'),
      ...call,
      concurrency: count(LIMITS.children).default(1).describe('How many children work at the same time.'),
      when: condition.optional().describe("If it is false, the phase's own agent does the work."),
    })
      .optional()
      .describe('A child run for each item of a list.'),
    after: filledText.optional().describe('With "extends": the inherited phase that this one follows.'),
    before: filledText.optional().describe('With "extends": the inherited phase that this one precedes.'),
    remove: flag.optional().describe('With "extends": leaves the inherited phase out.'),
    add_prerequisites: z.array(condition).optional().describe('With "extends": conditions beside the inherited ones.'),
  });
  return mapping({
    schema_version: numeric(z.literal(1)).describe('The version of this format.'),
    name: filledText.optional().describe("Default: the folder's name."),
    extends: filledText.optional().describe('A workflow to start from: a file, a folder or a shipped name.'),
    inputs: named(
      mapping({
        type: z.enum(INPUT_TYPES).default('string'),
        default: text.optional().describe('Without one, the input is required.'),
        values: z
          .array(text)
          .min(1, 'List at least one value.')
          .optional()
          .describe('The only values that it may have.'),
        description: filledText.optional(),
      }),
    ).describe('Values that a run is started with, for {inputs.NAME}.'),
    artifacts_dir: filledText.default('runs/{run}').describe("Where a run's artifacts live, from the project root."),
    label_prefix: text.default('loop:').describe('Put before each tracker label.'),
    tiers: named(orEmpty(mapping({ skip: names, auto_approve: names }), {})).describe('Autonomy tiers by name.'),
    default_tier: filledText.optional().describe('The tier of a run that names none.'),
    decisions: named(z.array(filledText)).describe('Each decision type, with the phases where it may be recorded.'),
    commands: commandsSchema.describe('Named commands, run without a shell from the project root.'),
    schemas: named(filledText).describe('Named JSON Schema files.'),
    invariants: list(
      mapping({
        before: filledText.describe('A phase, or "complete".'),
        approved: z.array(filledText).min(1, 'List at least one phase.'),
        tiers: z.array(filledText).min(1, 'List at least one tier, or leave the key out.').optional(),
      }),
    ).describe('Promises: "before" is never reached unless a person has approved each listed phase.'),
    uses: names.describe('Extensions, as paths from this file to their modules.'),
    phases: z
      .array(phase)
      .min(1, 'List at least one phase.')
      .max(MAX_PHASES, `Keep to ${MAX_PHASES} phases.`)
      .describe('The phases, in order.'),
  });
}

/** A `workflow.yaml` that fits the schema, before its names and paths are checked. */
export type WrittenWorkflow = z.output<ReturnType<typeof workflowSchema>>;
/** A phase that fits the schema, before `readPhases` checks it. */
export type WrittenPhase = WrittenWorkflow['phases'][number];
