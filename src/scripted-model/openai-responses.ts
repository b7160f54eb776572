import { field, listAt, textAt, textOfContent } from '../base/json.js';
import type { ModelReply, WireFormat } from './format.js';

function response({ id, model, text, calls, usage: { input, output } }: ModelReply) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return {
    id: `resp_${id}`,
    object: 'response',
    created_at: 0,
    status: 'completed',
    model,
    output: [
      ...(text === undefined ? [] : [{ type: 'message', id: `msg_${id}`, role: 'assistant', content }]),
      ...calls.map(({ id, name, namespace, args, freeform }) => {
        const call = { id: `fc_${id}`, call_id: id, name, namespace };
        return freeform
          ? { type: 'custom_tool_call', ...call, input: args }
          : { type: 'function_call', ...call, arguments: args };
      }),
    ].map((item) => ({ ...item, status: 'completed' })),
    usage: {
      input_tokens: input,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: input + output,
    },
  };
}

/** An item's empty form, for announcing it, and then the events that fill it. */
function streamOf(item: ReturnType<typeof response>['output'][number]): object[] {
  if ('input' in item)
    return [
      { input: '' },
      { type: 'response.custom_tool_call_input.delta', delta: item.input },
      { type: 'response.custom_tool_call_input.done', input: item.input },
    ];
  if ('arguments' in item)
    return [
      { arguments: '' },
      { type: 'response.function_call_arguments.delta', delta: item.arguments },
      { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
    ];
  const [part] = item.content;
  return [
    { content: [] },
    { type: 'response.content_part.added', content_index: 0, part: { ...part, text: '' } },
    { type: 'response.output_text.delta', content_index: 0, delta: part?.text },
    { type: 'response.output_text.done', content_index: 0, text: part?.text },
    { type: 'response.content_part.done', content_index: 0, part },
  ];
}

function namesOf(tool: unknown): string[] {
  const name = textAt(tool, 'name') || textAt(tool, 'type');
  return field(tool, 'type') === 'namespace'
    ? listAt(tool, 'tools').map((inner) => `${name}__${textAt(inner, 'name')}`)
    : [name];
}

/** OpenAI's Responses API. */
export const openaiResponses: WireFormat = {
  name: 'openai-responses',
  path: /\/responses$/,
  toolNames: (body) => [body, ...listAt(body, 'input')].flatMap((holder) => listAt(holder, 'tools')).flatMap(namesOf),
  answers: (body) =>
    listAt(body, 'input')
      .filter((item) => textAt(item, 'type').endsWith('_call_output'))
      .map((item) => ({ id: textAt(item, 'call_id'), text: textOfContent(field(item, 'output')) })),
  body: response,
  events(reply) {
    const complete = response(reply);
    const items = complete.output.flatMap((item, output_index): object[] => {
      const [empty, ...deltas] = streamOf(item);
      return [
        { type: 'response.output_item.added', output_index, item: { ...item, ...empty, status: 'in_progress' } },
        ...deltas.map((delta) => ({ ...delta, item_id: item.id, output_index })),
        { type: 'response.output_item.done', output_index, item },
      ];
    });
    return [
      { type: 'response.created', response: { ...complete, status: 'in_progress', output: [], usage: null } },
      ...items,
      { type: 'response.completed', response: complete },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
  },
};
