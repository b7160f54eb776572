import { textAt } from '../../base/json.js';
import type { HostTool, ToolOutput } from '../types.js';
import type { Instructions } from './instructions.js';

/** The tool that gives an agent the instructions that its prompt only lists. */
export const INSTRUCTIONS_TOOL: HostTool = {
  name: 'instructions',
  description: "Returns one of the project's skills or instruction files, as it was when the run began.",
  args: {
    type: 'object',
    properties: { path: { type: 'string', description: 'Relative to the project root.' } },
    required: ['path'],
  },
};

/** Answers a call of that tool. */
export function readInstructions(instructions: Instructions, args: unknown): ToolOutput {
  const path = textAt(args, 'path');
  const text = instructions.read(path);
  const missing = `There are no instructions at "${path}". Give a path that your task lists.`;
  return { text: text ?? missing, failed: text === undefined };
}
