import { field, numberAt, textAt } from '../../base/json.js';
import { SERVER } from '../adapter.js';
import { AgentFailure, type PermissionResult, type ToolHost, type ToolRequest } from '../types.js';

export const OUR_PREFIX = `mcp__${SERVER}__`;

/** Answers Claude Code's PreToolUse hook with the desk's ruling, and adds the id of each call that it allows. */
export function claudeHook(host: ToolHost, allowed: Set<string>): (body: unknown) => Promise<object> {
  return async (body) => {
    const [tool, input] = [textAt(body, 'tool_name'), field(body, 'tool_input')];
    const request = deedOf(tool, input);
    const unknown: PermissionResult = tool.startsWith(OUR_PREFIX)
      ? {}
      : { refused: `The guard does not know the tool ${tool}.` };
    const permit = request ? await host.authorize(request) : unknown;
    if (!('refused' in permit)) allowed.add(textAt(body, 'tool_use_id'));
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decisionOn(permit, request && Object(input)) } };
  };
}

/** Answers Claude Code's own request for permission: yes to what the hook allowed. Any other means that the hook is broken. */
export function secondOpinion(message: unknown, allowed: Set<string>): object {
  const request = field(message, 'request');
  if (!allowed.delete(textAt(request, 'tool_use_id'))) {
    const remedy = 'Check that no managed setting forbids HTTP hooks, and that no proxy takes 127.0.0.1.';
    throw new AgentFailure(
      'program',
      `Claude Code did not get a ruling from the guard's hook, so it was stopped. ${remedy}`,
    );
  }
  const response = { behavior: 'allow', updatedInput: field(request, 'input') };
  return {
    type: 'control_response',
    response: { subtype: 'success', request_id: field(message, 'request_id'), response },
  };
}

function decisionOn(permit: PermissionResult, input: object | undefined): object {
  if ('refused' in permit) return { permissionDecision: 'deny', permissionDecisionReason: permit.refused };
  const { path: file_path, text: content, command } = permit;
  const ruled = Object.entries({ file_path, content, command }).filter(([, value]) => value !== undefined);
  return {
    permissionDecision: 'allow',
    updatedInput: input && { ...input, timeout: undefined, ...Object.fromEntries(ruled) },
  };
}

function deedOf(tool: string, input: unknown): ToolRequest | undefined {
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
      return {
        kind: 'shell',
        command: textAt(input, 'command'),
        seconds: numberAt(input, 'timeout') / 1000 || undefined,
      };
    default:
      return undefined;
  }
}
