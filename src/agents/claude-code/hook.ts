import { field, numberAt, textAt } from '../../base/json.js';
import { AgentFailure, MCP_SERVER_NAME, type PermissionResult, type ToolHost, type ToolRequest } from '../types.js';

/** What Claude Code puts before the name of each of Runthrough's tools. */
export const TOOL_PREFIX = `mcp__${MCP_SERVER_NAME}__`;

/** Claude Code keeps its own writing tools from these built-in subagents, but gives them every MCP tool. */
const READ_ONLY_SUBAGENTS = ['Explore', 'Plan'];

/** Answers Claude Code's PreToolUse hook with the host's decision. The id of each allowed call is added to `allowed`. */
export function claudeHook(host: ToolHost, allowed: Set<string>): (body: unknown) => Promise<object> {
  return async (body) => {
    const [tool, input] = [textAt(body, 'tool_name'), field(body, 'tool_input')];
    const request = toToolRequest(tool, input);
    const permission = request ? await host.authorize(request) : permissionFor(host, tool, body);
    if (!('refused' in permission)) allowed.add(textAt(body, 'tool_use_id'));
    // A subagent in a worktree or on another machine would be beyond the guard.
    const kept =
      tool === 'Agent'
        ? { ...Object(input), isolation: undefined, cwd: undefined, mode: undefined }
        : request && Object(input);
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decisionOn(permission, kept) } };
  };
}

function permissionFor({ tools }: ToolHost, tool: string, body: unknown): PermissionResult {
  if (tool !== 'Agent' && !tool.startsWith(TOOL_PREFIX))
    return { refused: `The guard does not know the tool ${tool}.` };
  const isChange = ['remove', 'move'].some((name) => tool === TOOL_PREFIX + name);
  if (isChange && READ_ONLY_SUBAGENTS.includes(textAt(body, 'agent_type')))
    return { refused: 'This subagent may only read. Report back to the agent that started you.' };
  const isWorkflowTool = tools.some((one) => TOOL_PREFIX + one.name === tool && one.isWorkflowTool);
  return isWorkflowTool && field(body, 'agent_id')
    ? { refused: 'A subagent cannot act on the run. Report back to the agent that started you.' }
    : {};
}

/** Answers its PostToolUse hook with what the project's own hooks say. */
export function afterToolHook(host: ToolHost): (body: unknown) => Promise<object> {
  return async (body) => {
    const request = toToolRequest(textAt(body, 'tool_name'), field(body, 'tool_input'));
    const additionalContext = request && (await host.afterToolUse?.(request));
    return additionalContext ? { hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext } } : {};
  };
}

/** Grants Claude Code's permission request for a call that the hook allowed. Any other means that the hook is broken. */
export function answerPermissionRequest(message: unknown, allowed: Set<string>): object {
  const request = field(message, 'request');
  if (!allowed.delete(textAt(request, 'tool_use_id'))) {
    const remedy = 'Check that no managed setting forbids HTTP hooks, and that 127.0.0.1 is not proxied.';
    throw new AgentFailure('program', `Claude Code got no answer from the guard's hook, so it was stopped. ${remedy}`);
  }
  const response = { behavior: 'allow', updatedInput: field(request, 'input') };
  return {
    type: 'control_response',
    response: { subtype: 'success', request_id: field(message, 'request_id'), response },
  };
}

function decisionOn(permission: PermissionResult, input: object | undefined): object {
  if ('refused' in permission) return { permissionDecision: 'deny', permissionDecisionReason: permission.refused };
  const { path: file_path, text: content, command } = permission;
  const checked = Object.entries({ file_path, content, command }).filter(([, value]) => value !== undefined);
  return {
    permissionDecision: 'allow',
    updatedInput: input && { ...input, timeout: undefined, ...Object.fromEntries(checked) },
  };
}

function toToolRequest(tool: string, input: unknown): ToolRequest | undefined {
  const path = textAt(input, 'file_path');
  switch (tool) {
    case 'Read':
      return { kind: 'read', path };
    case 'Write':
      return { kind: 'write', path, text: textAt(input, 'content') };
    case 'Edit': {
      const [from, to] = [textAt(input, 'old_string'), textAt(input, 'new_string')];
      return { kind: 'edit', path, edits: [{ from, to, everywhere: field(input, 'replace_all') === true }] };
    }
    case 'Bash': {
      const seconds = numberAt(input, 'timeout') / 1000 || undefined;
      return { kind: 'shell', command: textAt(input, 'command'), seconds };
    }
    case 'WebFetch':
      return { kind: 'fetch', url: textAt(input, 'url') };
    case 'WebSearch':
      return { kind: 'search', query: textAt(input, 'query') };
    default:
      return undefined;
  }
}
