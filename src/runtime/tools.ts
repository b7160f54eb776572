import * as z from 'zod';
import { messageOf } from '../base/errors.js';
import type { AgentCommand, Run } from '../engine/commands.js';
import { describePath, faultsOf } from '../input/faults.js';
import { suggest } from '../input/suggest.js';
import { lookUp } from '../workflow/workflow.js';
import type { Gathering } from './gathering.js';
import { accepted, type Result, refused } from './result.js';
import { tell } from './story.js';
import { WHAT_NOW } from './task-document.js';
import { BUILT_IN_TOOLS } from './tool-schemas.js';

export interface ToolListing {
  name: string;
  description: string;
  /** A JSON Schema. */
  args: unknown;
}

/** `text` is what the agent is told. */
export interface ToolResult extends Result {
  text: string;
}

export interface ToolAccess {
  run: Run;
  facts: Gathering;
  execute(command: AgentCommand): Promise<Result & { run: Run }>;
  taskDocument(): Promise<string>;
}

export async function listTools(facts: Gathering): Promise<ToolListing[]> {
  const own = Object.entries(BUILT_IN_TOOLS).map(([name, { description, schema }]) => {
    return { name, description, args: z.toJSONSchema(schema, { io: 'input', override: plainText }) };
  });
  const hosted = await facts.host.tools();
  return [...own, ...hosted.map(({ name, description, args = { type: 'object' } }) => ({ name, description, args }))];
}

/** A number is accepted where text is wanted, but a model is better told of text alone. */
function plainText({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  const types = jsonSchema.anyOf?.map(({ type }) => type) ?? [jsonSchema.type].flat();
  if (types.join() !== 'string,number,boolean') return;
  delete jsonSchema.anyOf;
  jsonSchema.type = 'string';
}

export async function callTool(access: ToolAccess, name: string, args: unknown): Promise<ToolResult> {
  const tool = lookUp(BUILT_IN_TOOLS, name);
  if (!tool) return callHosted(access, name, args);
  const parsed = tool.schema.safeParse(args);
  if (!parsed.success) {
    const faults = faultsOf(parsed.error.issues, args).slice(0, 20);
    return misfit(
      name,
      faults.map(({ path, message, remedy }) => `${describePath(path) || 'arguments'}: ${message} ${remedy}`),
    );
  }
  if (!parsed.data) return { ...accepted(), text: await access.taskDocument() };

  const { run, ...result } = await access.execute(parsed.data);
  if (result.outcome === 'refused') return refusal(result.reasons.join('\n'));
  const story = result.entries.filter(({ event }) => !event.startsWith('hook.')).map(tell);
  const moved = result.entries.some(({ event }) => event === 'phase.entered');
  const next = moved ? 'Call `status` for the task document of that phase.' : WHAT_NOW[run.state.status];
  const lines = story.flatMap(({ line, details }) => [`${line}.`, ...details.map((detail) => `- ${detail}`)]);
  return { ...result, text: [...lines, next].join('\n') };
}

async function callHosted({ run, facts }: ToolAccess, name: string, args: unknown): Promise<ToolResult> {
  const hosted = await facts.host.tools();
  const tool = hosted.find((one) => one.name === name);
  if (!tool) {
    const known = [...Object.keys(BUILT_IN_TOOLS), ...hosted.map((one) => one.name)];
    return refusal(`There is no tool "${name}" in this phase. ${suggest(name, known)}`);
  }
  if (run.state.status !== 'working') return refusal(`Cannot call ${name} now. The run is ${run.state.status}.`);
  try {
    const { validatorFor } = await import('../input/json-schema.js');
    const faults = tool.args === undefined ? [] : validatorFor(tool.args)(args);
    return faults.length > 0 ? misfit(name, faults) : { ...accepted(), text: await tool.run(facts.decisions(), args) };
  } catch (error) {
    return refusal(`${name} failed: ${messageOf(error)}`);
  }
}

function misfit(name: string, faults: string[]): ToolResult {
  return refusal([`The arguments do not fit ${name}.`, ...faults.map((fault) => `- ${fault}`)].join('\n'));
}

function refusal(reason: string): ToolResult {
  return { ...refused(reason), text: reason };
}
