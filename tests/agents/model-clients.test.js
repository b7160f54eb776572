// The vendors' own clients, which come with Pi, read each format.
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { expect, test } from 'vitest';
import { ScriptedModel } from '../../src/index.ts';
import '../support/agents.js';

const args = { path: 'é "x"\n' };
const messages = [{ role: 'user', content: 'Hello' }];
const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'dummy' });
const CLIENTS = {
  async 'anthropic-messages'(baseURL, stream) {
    const api = new Anthropic({ baseURL, apiKey: 'dummy' }).messages;
    const request = { model: 'm', max_tokens: 9, messages };
    const { content, usage } = await (stream ? api.stream(request).finalMessage() : api.create(request));
    return [content[0].text, content[2].name, content[2].input, usage.input_tokens, usage.output_tokens];
  },
  async 'openai-chat'(url, stream) {
    const api = openai(url).chat.completions;
    const { choices, usage } = await (stream
      ? api.stream({ model: 'm', messages, stream_options: { include_usage: true } }).finalChatCompletion()
      : api.create({ model: 'm', messages }));
    const { content, tool_calls } = choices[0].message;
    return [
      content,
      tool_calls[1].function.name,
      JSON.parse(tool_calls[1].function.arguments),
      usage.prompt_tokens,
      usage.completion_tokens,
    ];
  },
  async 'openai-responses'(url, stream) {
    const api = openai(url).responses;
    const { output, usage } = await (stream
      ? api.stream({ model: 'm', input: 'Hello' }).finalResponse()
      : api.create({ model: 'm', input: 'Hello' }));
    return [
      output[0].content[0].text,
      output[2].name,
      JSON.parse(output[2].arguments),
      usage.input_tokens,
      usage.output_tokens,
    ];
  },
};

test.each(Object.keys(CLIENTS).flatMap((format) => [true, false].map((stream) => [format, stream])))(
  '%s, stream %s',
  async (format, stream) => {
    const call = [{ tool: 'first' }, { tool: 'second', args }];
    const model = await ScriptedModel.start([{ say: 'Hi 👋', call, expect: 'Hello', usage: { input: 7, output: 3 } }]);
    expect(await CLIENTS[format](model.url, stream)).toEqual(['Hi 👋', 'second', args, 7, 3]);
    await model.finish();
    expect(model.requests).toMatchObject([{ format, stream, model: 'm' }]);
  },
);

test('a chat stream that was not asked for its usage has a choice in every chunk', async () => {
  const model = await ScriptedModel.start([{ say: 'Hi' }]);
  let said = '';
  for await (const { choices } of await openai(model.url).chat.completions.create({
    model: 'm',
    messages,
    stream: true,
  }))
    said += choices[0].delta.content ?? '';
  expect(said).toBe('Hi');
  await model.finish();
});

test('a stream of Responses says when each text and each call is done, and breaks its usage down', async () => {
  const model = await ScriptedModel.start([{ say: 'Hi', call: { tool: 'first', args } }]);
  const heard = [];
  const { usage } = await openai(model.url)
    .responses.stream({ model: 'm', input: 'Hello' })
    .on('response.output_text.done', ({ text }) => heard.push(text))
    .on('response.function_call_arguments.done', (call) => heard.push(JSON.parse(call.arguments)))
    .finalResponse();
  expect([heard, usage.input_tokens_details.cached_tokens]).toEqual([['Hi', args], 0]);
  await model.finish();
});
