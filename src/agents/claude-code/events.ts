import { field, listAt, numberAt, textAt, textOfContent } from '../../base/json.js';
import { NO_USAGE, type Usage } from '../../base/usage.js';
import { type AgentEvent, amountAt } from '../types.js';
import { TOOL_PREFIX } from './hook.js';

/** Turns the messages of Claude Code's stream into events. */
export function claudeEvents(emit: (event: AgentEvent) => void): (message: unknown) => void {
  const usage: Usage = { ...NO_USAGE };
  const running = new Set<string>();
  /** A reply comes as several messages with one id. */
  const replies = new Set<string>();
  const report = (): void => emit({ type: 'usage', usage: { ...usage, turns: replies.size } });

  return (message) => {
    const blocks = listAt(message, 'message', 'content');
    switch (field(message, 'type')) {
      case 'stream_event': {
        if (field(message, 'parent_tool_use_id')) break;
        usage.input += inputIn(field(message, 'event', 'message', 'usage'));
        usage.output += amountAt(message, 'event', 'usage', 'output_tokens');
        break;
      }
      case 'assistant':
        // Claude Code reports its own errors as replies.
        if (field(message, 'error')) break;
        // A subagent's replies are not streamed.
        if (field(message, 'parent_tool_use_id') && !replies.has(textAt(message, 'message', 'id')))
          usage.input += inputIn(field(message, 'message', 'usage'));
        replies.add(textAt(message, 'message', 'id'));
        for (const block of blocks) {
          if (field(block, 'type') === 'text') emit({ type: 'text', text: textAt(block, 'text') });
          if (field(block, 'type') !== 'tool_use') continue;
          const id = textAt(block, 'id');
          // The turns of a subagent must count against the limits while it works.
          if (field(block, 'name') !== 'Agent') running.add(id);
          emit({ type: 'tool', id, name: textAt(block, 'name').replace(TOOL_PREFIX, ''), args: field(block, 'input') });
        }
        break;
      case 'user':
        for (const block of blocks.filter((one) => field(one, 'type') === 'tool_result')) {
          const id = textAt(block, 'tool_use_id');
          const text = textOfContent(field(block, 'content')).replace(
            /<\/?tool_use_error>|^PreToolUse:\w+ hook error: /g,
            '',
          );
          emit({ type: 'result', id, text, failed: field(block, 'is_error') === true });
          if (running.delete(id) && running.size === 0) report();
        }
        break;
      case 'system':
        if (field(message, 'subtype') !== 'api_retry') break;
        emit({ type: 'retry', text: `${numberAt(message, 'error_status') || ''} ${textAt(message, 'error')}`.trim() });
        break;
      case 'result': {
        const models = Object.values(Object(field(message, 'modelUsage')));
        const input = sum(models, 'inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens');
        // These are the session's totals, but after a crash they are zero.
        usage.input = Math.max(usage.input, input);
        usage.output = Math.max(usage.output, sum(models, 'outputTokens'));
        usage.cost = Math.max(usage.cost ?? 0, amountAt(message, 'total_cost_usd'));
        for (const denial of listAt(message, 'permission_denials'))
          emit({ type: 'denied', id: textAt(denial, 'tool_use_id') });
        report();
      }
    }
  };
}

const inputIn = (usage: unknown): number =>
  sum([usage], 'input_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens');

function sum(values: unknown[], ...keys: string[]): number {
  return values.flatMap((value) => keys.map((key) => amountAt(value, key))).reduce((a, b) => a + b, 0);
}
