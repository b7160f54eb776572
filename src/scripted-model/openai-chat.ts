import { field, listAt, textAt, textOfContent } from '../base/json.js';
import type { ModelReply, WireFormat } from './format.js';

function parts({ id, model, text, calls, usage: { input, output } }: ModelReply) {
  const tool_calls = calls.map(({ id, name, args }, index) => {
    return { index, id, type: 'function', function: { name, arguments: args } };
  });
  return {
    head: { id: `chatcmpl-${id}`, created: 0, model },
    message: { role: 'assistant', content: text ?? null, tool_calls: calls.length > 0 ? tool_calls : undefined },
    finish_reason: calls.length > 0 ? 'tool_calls' : 'stop',
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

/** OpenAI's Chat Completions API. */
export const openaiChat: WireFormat = {
  name: 'openai-chat',
  path: /\/chat\/completions$/,
  toolNames: (body) => listAt(body, 'tools').map((tool) => textAt(tool, 'function', 'name')),
  answers: (body) =>
    listAt(body, 'messages')
      .filter((one) => field(one, 'role') === 'tool')
      .map((one) => ({ id: textAt(one, 'tool_call_id'), text: textOfContent(field(one, 'content')) })),
  body(reply) {
    const { head, message, finish_reason, usage } = parts(reply);
    return { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage };
  },
  events(reply, body) {
    const { head, message, finish_reason, usage } = parts(reply);
    const chunk = (delta: object, finish_reason: string | null = null): object => {
      return { ...head, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }] };
    };
    const { role, ...content } = message;
    // The usage chunk has no choice, which can break a client that did not ask for it.
    const totals = field(body, 'stream_options', 'include_usage') ? [{ ...chunk({}), choices: [], usage }] : [];
    return [chunk({ role }), chunk(content), chunk({}, finish_reason), ...totals, '[DONE]'];
  },
};
