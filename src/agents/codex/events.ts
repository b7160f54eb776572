import { field, textAt, textOfContent } from '../../base/json.js';
import { addUsage, NO_USAGE } from '../../base/usage.js';
import { type AgentEvent, amountAt, MCP_SERVER_NAME } from '../types.js';

/** Turns the notifications of Codex's app server into events. */
export function codexEvents(emit: (event: AgentEvent) => void): (message: unknown) => void {
  let usage = NO_USAGE;
  const totals = new Map<string, number>();
  return (message) => {
    const params = field(message, 'params');
    const item = field(params, 'item');
    const [id, call] = [textAt(item, 'id'), callIn(item)];
    switch (field(message, 'method')) {
      case 'item/started':
        if (call) emit({ type: 'tool', id, ...call });
        break;
      case 'item/completed': {
        if (field(item, 'type') === 'agentMessage') emit({ type: 'text', text: textAt(item, 'text') });
        if (!call) break;
        const output = textOfContent(field(item, 'result', 'content')) || textAt(item, 'aggregatedOutput');
        const status = field(item, 'status');
        emit({ type: 'result', id, text: output || textAt(item, 'error', 'message'), failed: status !== 'completed' });
        if (status === 'declined') emit({ type: 'denied', id });
        break;
      }
      case 'thread/tokenUsage/updated': {
        // This is sent again, unchanged, when only the rate limits are new.
        const [thread, total] = [textAt(params, 'threadId'), amountAt(params, 'tokenUsage', 'total', 'totalTokens')];
        if (total > 0 && totals.get(thread) === total) break;
        totals.set(thread, total);
        const last = field(params, 'tokenUsage', 'last');
        const turn = { turns: 1, input: amountAt(last, 'inputTokens'), output: amountAt(last, 'outputTokens') };
        usage = addUsage(usage, turn);
        emit({ type: 'usage', usage });
        break;
      }
      case 'error':
        if (field(params, 'willRetry')) emit({ type: 'retry', text: textAt(params, 'error', 'message') });
    }
  };
}

function callIn(item: unknown): { name: string; args: unknown } | undefined {
  switch (field(item, 'type')) {
    case 'mcpToolCall': {
      const [server, tool] = [textAt(item, 'server'), textAt(item, 'tool')];
      return { name: server === MCP_SERVER_NAME ? tool : `mcp__${server}__${tool}`, args: field(item, 'arguments') };
    }
    case 'commandExecution':
      return { name: 'exec_command', args: { command: field(item, 'command') } };
    case 'fileChange':
      return { name: 'apply_patch', args: { path: field(item, 'changes', 0, 'path') } };
    default:
      return undefined;
  }
}
