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
      ? api.stream({ model: 'm', messages }).finalChatCompletion()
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
