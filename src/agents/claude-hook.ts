import { field, textAt } from '../base/json.js';
import { SERVER } from './program.js';
import type { Deed, Desk, Permit } from './session.js';

export const OUR_PREFIX = `mcp__${SERVER}__`;

/** Answers Claude Code's PreToolUse hook with the desk's ruling. */
export function claudeHook(desk: Desk): (body: unknown) => Promise<object> {
  return async (body) => {
    const [tool, input] = [textAt(body, 'tool_name'), field(body, 'tool_input')];
    const deed = deedOf(tool, input);
    const unknown: Permit = tool.startsWith(OUR_PREFIX) ? {} : { refused: `The guard does not know the tool ${tool}.` };
    const permit = deed ? await desk.permit(deed) : unknown;
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decisionOn(permit, deed && Object(input)) } };
  };
}

function decisionOn(permit: Permit, input: object | undefined): object {
  if ('refused' in permit) return { permissionDecision: 'deny', permissionDecisionReason: permit.refused };
  const { path: file_path, text: content, command } = permit;
  const ruled = Object.entries({ file_path, content, command }).filter(([, value]) => value !== undefined);
  return { permissionDecision: 'allow', updatedInput: input && { ...input, ...Object.fromEntries(ruled) } };
}

function deedOf(tool: string, input: unknown): Deed | undefined {
  const path = textAt(input, 'file_path');
  switch (tool) {
    case 'Read':
      return { kind: 'read', path };
    case 'Write':
      return { kind: 'write', path, text: textAt(input, 'content') };
    case 'Edit': {
      const everywhere = field(input, 'replace_all') === true;
      return {
        kind: 'edit',
        path,
        edits: [{ from: textAt(input, 'old_string'), to: textAt(input, 'new_string'), everywhere }],
      };
    }
    case 'Bash':
      return { kind: 'shell', command: textAt(input, 'command') };
    default:
      return undefined;
  }
}
