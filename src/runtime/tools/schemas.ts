import * as z from 'zod';
import { printable } from '../../base/text/printable.js';
import type { AgentCommand } from '../../engine/commands.js';
import { WIDGET_KINDS, type WidgetKind, type WidgetRequest } from '../../engine/widget.js';
import { filledText, flag, mapping } from '../../input/fields.js';
import { normalPath } from '../../workflow/load/read-paths.js';

const MOST_OPTIONS = 200;
const MOST_DEPTH = 3;
const TOO_DEEP = `Nest widgets at most ${MOST_DEPTH} deep.`;
const OPENS =
  'A widget to present if this is picked. By kind it also takes: options, decision, subject, artifact, content, allow_empty.';

const line = filledText.pipe(z.string().max(1000, 'Keep it to 1000 characters.'));
const artifact = line.transform(normalPath).describe('A file, from the artifacts folder.');
const decision = line.describe('A decision type that this phase allows.');

/** The arguments of each kind of widget. Each level of child widgets is a schema of its own, which bounds the depth. */
function widgetShapes(depth: number) {
  const child = z
    .looseObject({ widget: z.enum(WIDGET_KINDS), title: line })
    .transform((widget): unknown => widget)
    .pipe(depth < MOST_DEPTH ? childSchema(depth + 1) : z.custom<WidgetRequest>(() => false, TOO_DEEP));
  const option = mapping({
    id: line.refine((id) => printable(id) === id && !/[\n\t]/.test(id), 'Use no control character in an id.'),
    label: line,
    decision: decision.optional(),
    subject: line.optional().describe('What the decision is about. Default: the id.'),
    detail: filledText.optional().describe('Default: the label.'),
    recommended: flag.optional(),
    opens: child.optional().describe(OPENS),
  });
  const common = { title: line, content: filledText.optional().describe('Markdown shown with the question.') };
  const options = z
    .array(option)
    .min(1, 'Offer at least one option.')
    .max(MOST_OPTIONS, `Offer at most ${MOST_OPTIONS}.`);
  const select = { ...common, options, decision: decision.optional() };
  return {
    select,
    multiselect: { ...select, allow_empty: flag.optional() },
    'artifact-gate': { ...common, artifact, decision, subject: line.optional() },
    artifact: { ...common, artifact },
    freetext: { ...common, decision: decision.optional(), subject: line.optional() },
    info: common,
  } satisfies Record<WidgetKind, z.ZodRawShape>;
}

function childSchema(depth: number): z.ZodType<WidgetRequest> {
  const kinds = Object.entries(widgetShapes(depth)).map(([kind, shape]) =>
    mapping({ widget: z.literal(kind), ...shape }),
  );
  return z.discriminatedUnion('widget', kinds as [(typeof kinds)[number]]) as z.ZodType<WidgetRequest>;
}

interface BuiltInTool {
  description: string;
  /** Turns the arguments into a command. `status` has none. */
  schema: z.ZodType<AgentCommand | undefined>;
}

const shapes = widgetShapes(0);
const present = (widget: WidgetRequest): AgentCommand => ({ kind: 'present', widget });
const WAITS = 'The run then waits for the answer.';

/** The tools that every agent has, by name. */
export const BUILT_IN_TOOLS: Record<string, BuiltInTool> = {
  status: {
    description: 'Returns the task document: all that you need for the current phase.',
    schema: mapping({}).transform(() => undefined),
  },
  complete: {
    description: 'Claims that the phase is done. The gate checks the evidence, and says what is missing.',
    schema: mapping({}).transform((): AgentCommand => ({ kind: 'complete' })),
  },
  ask: {
    description: `Asks a reviewer a question in free text. ${WAITS}`,
    schema: mapping({ question: filledText }).transform(({ question }): AgentCommand => ({ kind: 'ask', question })),
  },
  reviewer_select: {
    description: `Has a reviewer pick one option, which records a decision. ${WAITS}`,
    schema: mapping(shapes.select).transform((args) => present({ widget: 'select', ...args })),
  },
  reviewer_decide: {
    description: `Has a reviewer pick several options, each of which records a decision. ${WAITS}`,
    schema: mapping(shapes.multiselect).transform((args) => present({ widget: 'multiselect', ...args })),
  },
  reviewer_confirm: {
    description: `Has a reviewer confirm one of this phase's files as it is now. ${WAITS}`,
    schema: mapping(shapes['artifact-gate']).transform((args) => present({ widget: 'artifact-gate', ...args })),
  },
  reviewer_show: {
    description: 'Shows a reviewer a text or an artifact. It waits for nothing.',
    schema: mapping({ title: line, text: filledText.optional(), artifact: artifact.optional() })
      .refine(
        (args) => (args.text === undefined) !== (args.artifact === undefined),
        'Give either "text" or "artifact".',
      )
      .transform(({ title, text, artifact }) =>
        present(
          artifact === undefined ? { widget: 'info', title, content: text } : { widget: 'artifact', title, artifact },
        ),
      ),
  },
};
