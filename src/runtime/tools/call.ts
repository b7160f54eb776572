import * as z from 'zod';
import { withPlace } from '../../base/errors.js';
import { suggest } from '../../base/text/suggest.js';
import type { RefusalCode, Run } from '../../engine/commands.js';
import { type Entry, withoutPrivate } from '../../engine/entries.js';
import { LIMITS } from '../../input/limits.js';
import { describePath, validationErrors } from '../../input/zod-issues.js';
import { seesReasons } from '../../workflow/privacy.js';
import { lookUp, phaseOf } from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { accepted, type Result, refused } from '../result.js';
import type { RunHandle } from '../run-handle.js';
import { describeEntry } from '../views/describe-entry.js';
import { BUILT_IN_TOOLS } from './schemas.js';
import { taskDocument, WHAT_NOW } from './task-document.js';

/** A tool as it is offered to an agent. */
export interface ToolListing {
  name: string;
  description: string;
  /** A JSON Schema. */
  args: unknown;
}

/** The result of a tool call. `text` is what the agent is told. */
export interface ToolResult extends Result {
  text: string;
}

interface ToolAccess {
  handle: RunHandle;
  run: Run;
  /** What to say once the phase is left, to an agent that is not to go on to the next. */
  farewell?: string;
  /** Whether the agent works in an isolated copy. */
  isInCopy?: boolean;
}

/** Model APIs allow no dot in a tool's name, and an extension's tools have one. */
export function wireName(tool: string): string {
  return tool.replace(/[^\w-]/g, '_');
}

let builtIn: ToolListing[] | undefined;

/** The built-in tools, and those that extensions add in the current phase. */
export async function listTools(facts: FactLoader): Promise<ToolListing[]> {
  builtIn ??= Object.entries(BUILT_IN_TOOLS).map(([name, { description, schema }]) => {
    return { name, description, args: z.toJSONSchema(schema, { io: 'input', override: plainText }) };
  });
  const hosted = await facts.host.tools();
  return [
    ...structuredClone(builtIn),
    ...hosted.map(({ name, description, args = { type: 'object' } }) => ({ name, description, args })),
  ];
}

/** A number is accepted where text is wanted, but the schema that a model sees says only text. */
function plainText({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  const types = jsonSchema.anyOf?.map(({ type }) => type) ?? [jsonSchema.type].flat();
  if (types.join() !== 'string,number,boolean') return;
  delete jsonSchema.anyOf;
  jsonSchema.type = 'string';
}

/** Checks a call's arguments, and runs the tool. */
export async function callTool(access: ToolAccess, name: string, args: unknown): Promise<ToolResult> {
  const tool = lookUp(BUILT_IN_TOOLS, name);
  if (!tool) return callHosted(access, name, args);
  const parsed = tool.schema.safeParse(args);
  if (!parsed.success) return invalidArguments(name, args, parsed.error.issues);
  const { handle, run, farewell = 'Call `status` for the task document of that phase.' } = access;
  if (!parsed.data) return { ...accepted(), text: await taskDocument(handle.facts(run), access.isInCopy) };

  const result = await handle.perform(parsed.data, run);
  const { code, reasons } = result;
  if (code) return refusal(code === 'invalid_argument' ? 'invalid_tool_arguments' : code, reasons.join('\n'));
  const moved = result.entries.some(({ event }) => event === 'phase.entered');
  const next = moved ? farewell : WHAT_NOW[handle.latest.state.status];
  return { ...result, text: `${describeForAgent(run, result.entries)}\n${next}` };
}

/** What happened in the current phase, as its agent may be told it. */
export function describeForAgent({ workflow, state }: Run, entries: Entry[]): string {
  const phase = phaseOf(workflow, state.phase);
  const showsReasons = seesReasons(workflow, phase, phase.role);
  return entries
    .filter(({ event }) => !event.startsWith('hook.'))
    .map((entry) => describeEntry(showsReasons ? entry : withoutPrivate(entry)))
    .flatMap(({ line, details }) => [`${line}.`, ...details.map((detail) => `- ${detail}`)])
    .join('\n');
}

async function callHosted({ handle, run }: ToolAccess, name: string, args: unknown): Promise<ToolResult> {
  const facts = handle.facts(run);
  const hosted = await facts.host.tools();
  const tool = hosted.find((one) => one.name === name || wireName(one.name) === name);
  if (!tool) {
    const known = [...Object.keys(BUILT_IN_TOOLS), ...hosted.map((one) => one.name)];
    return refusal('unknown_tool', `There is no tool "${name}" in this phase. ${suggest(name, known)}`);
  }
  if (run.state.status !== 'working')
    return refusal('wrong_status', `Cannot call ${name} now. The run is ${run.state.status}.`);
  try {
    const { validatorFor } = await import('../../input/json-schema.js');
    const errors = tool.args === undefined ? [] : validatorFor(tool.args)(args);
    return errors.length > 0
      ? argumentErrors(name, errors)
      : { ...accepted(), text: truncated(await tool.run(facts.decisions(), args)) };
  } catch (error) {
    return refusal('tool_failed', `${name} failed: ${withPlace(error)}`);
  }
}

/** Agent programs cut a longer result, each in its own way, so it is cut here first. */
export function truncated(text: string): string {
  const { toolResult } = LIMITS;
  return text.length <= toolResult ? text : `${text.slice(0, toolResult)}\n[Cut after ${toolResult} characters.]`;
}

/** The refusal of a call whose arguments a zod schema rejected. */
export function invalidArguments(name: string, args: unknown, issues: z.core.$ZodIssue[]): ToolResult {
  const errors = validationErrors(issues, args).slice(0, 20);
  return argumentErrors(
    name,
    errors.map(({ path, message, remedy }) => `${describePath(path) || 'arguments'}: ${message} ${remedy}`),
  );
}

function argumentErrors(name: string, errors: string[]): ToolResult {
  return refusal(
    'invalid_tool_arguments',
    [`The arguments do not fit ${name}.`, ...errors.map((error) => `- ${error}`)].join('\n'),
  );
}

/** A refusal whose reason is also the text for the agent. */
export function refusal(code: RefusalCode, reason: string): ToolResult {
  return { ...refused(code, reason), text: reason };
}
