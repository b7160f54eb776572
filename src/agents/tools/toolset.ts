import * as z from 'zod';
import { messageOf, toUserError } from '../../base/errors.js';
import type { Run } from '../../engine/commands.js';
import { mayRunCommands } from '../../runtime/guard/shell-rules.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { invalidArguments, listTools, refusal, type ToolResult, wireName } from '../../runtime/tools/call.js';
import { lookUp } from '../../workflow/workflow.js';
import type { ToolHost } from '../types.js';
import { FILE_TOOLS } from './file-tools.js';
import type { AgentWorkdir } from './guarded-folder.js';

/** The tools of a run's current phase: the workflow's, and those for files. */
export async function toolsOf(handle: RunHandle, run: Run): Promise<Pick<ToolHost, 'tools' | 'hasShell'>> {
  const hasShell = mayRunCommands(run);
  const own = (await listTools(handle.facts(run))).map((tool) => ({
    ...tool,
    name: wireName(tool.name),
    isWorkflowTool: true,
  }));
  return { tools: [...own, ...fileTools((name) => hasShell || name !== 'run')], hasShell };
}

/** The listings of the wanted file tools, with their JSON schemas. */
export function fileTools(isWanted: (name: string) => boolean): ToolHost['tools'] {
  return Object.entries(FILE_TOOLS)
    .filter(([name]) => isWanted(name))
    .map(([name, { description, basic, schema }]) => ({
      name,
      description,
      basic,
      args: z.toJSONSchema(schema, { io: 'input' }),
    }));
}

/** Whether a tool is a file tool, rather than a workflow tool. */
export function isFileTool(name: string): boolean {
  return lookUp(FILE_TOOLS, name) !== undefined;
}

/** Calls a file tool. Invalid arguments and errors come back as refusals. */
export async function useFileTool(
  folder: AgentWorkdir,
  name: string,
  args: unknown,
  signal: AbortSignal,
): Promise<ToolResult> {
  const parsed = lookUp(FILE_TOOLS, name)?.schema.safeParse(args);
  if (!parsed?.success) return invalidArguments(name, args, parsed?.error.issues ?? []);
  try {
    return await parsed.data(folder, signal);
  } catch (error) {
    return refusal('tool_failed', `${name} failed: ${messageOf(toUserError(error))}`);
  }
}
