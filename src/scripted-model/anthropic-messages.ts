import { field, listAt, textAt, textOfContent, tryParseJson } from '../base/json.js';
import type { ModelReply, WireFormat } from './format.js';

function message({ id, model, text, calls, usage }: ModelReply) {
  return {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    content: [
      ...(text === undefined ? [] : [{ type: 'text', text }]),
      ...calls.map(({ id, name, args }) => ({ type: 'tool_use', id, name, input: tryParseJson(args) ?? {} })),
    ],
    stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
    stop_sequence: null,
    usage: { input_tokens: usage.input, output_tokens: usage.output },
  };
}

/** Anthropic's Messages API. */
export const anthropicMessages: WireFormat = {
  name: 'anthropic-messages',
  path: /\/messages$/,
  toolNames: (body) => listAt(body, 'tools').map((tool) => textAt(tool, 'name')),
  answers: (body) =>
    listAt(body, 'messages')
      .flatMap((one) => listAt(one, 'content'))
      .filter((block) => field(block, 'type') === 'tool_result')
      .map((block) => ({
        id: textAt(block, 'tool_use_id'),
        text: textOfContent(field(block, 'content')),
        failed: field(block, 'is_error') === true,
      })),
  body: message,
  events(reply) {
    const { text, calls } = reply;
    const { stop_reason, usage, ...rest } = message(reply);
    const blocks = [
      ...(text === undefined ? [] : [{ empty: { type: 'text', text: '' }, delta: { type: 'text_delta', text } }]),
      ...calls.map(({ id, name, args }) => ({
        empty: { type: 'tool_use', id, name, input: {} },
        delta: { type: 'input_json_delta', partial_json: args },
      })),
    ];
    const opening = { ...rest, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
    return [
      { type: 'message_start', message: opening },
      ...blocks.flatMap(({ empty, delta }, index) => [
        { type: 'content_block_start', index, content_block: empty },
        { type: 'content_block_delta', index, delta },
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage },
      { type: 'message_stop' },
    ];
  },
};
