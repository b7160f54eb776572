import { EventEmitter, once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { checkOptions } from '../base/check-arguments.js';
import { type LoopbackServer, sendJson, serveLoopback } from '../base/http/loopback.js';
import { field, textAt } from '../base/json.js';
import { anthropicMessages } from './anthropic-messages.js';
import type { ModelReply, ToolResultMessage, WireFormat } from './format.js';
import { openaiChat } from './openai-chat.js';
import { openaiResponses } from './openai-responses.js';
import { type ModelStep, requireScript } from './script.js';

const FORMATS = [anthropicMessages, openaiChat, openaiResponses];

/** What the model was sent. */
export interface ModelRequest {
  format: WireFormat['name'];
  model: string;
  stream: boolean;
  tools: string[];
  /** Every string in the request, to search in. */
  text: string;
  /** Every tool result so far. The calls of step N have the ids `call_N_1`, `call_N_2` and so on. */
  answers: ToolResultMessage[];
  body: unknown;
}

/** The requests did not match the script. */
export class ScriptBroken extends Error {
  override readonly name = 'ScriptBroken';
}

/** A loopback model server that gives the replies of a script in order, and fails on any other request. */
export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  private readonly steps: ModelStep[] = [];
  /** The indexes of the steps that no request has taken, in order. */
  private readonly unused = new Set<number>();
  private readonly failure = new AbortController();
  private readonly emitter = new EventEmitter().setMaxListeners(0);
  private server?: LoopbackServer;

  /** A `patient` model holds a request that it has no step for, until `add` gives it one. */
  static async start(script: ModelStep[] = [], options: { patient?: boolean } = {}): Promise<ScriptedModel> {
    checkOptions(options, { patient: z.boolean() });
    const model = new ScriptedModel(options.patient ?? false);
    model.add(...script);
    model.server = await serveLoopback((request, response, body) => model.respond(request, response, body));
    return model;
  }

  private constructor(private readonly patient: boolean) {}

  /** The base URL, without `/v1`. */
  get url(): string {
    return this.server?.url ?? '';
  }

  /** Aborts with a `ScriptBroken` as soon as a request does not match. Pass it to whatever runs the agent program. */
  get broken(): AbortSignal {
    return this.failure.signal;
  }

  /** Adds steps, and returns the number of the last. */
  add(...steps: ModelStep[]): number {
    requireScript(steps);
    for (const step of steps) this.unused.add(this.steps.push(step) - 1);
    this.emitter.emit('step');
    return this.steps.length;
  }

  async nextRequest(): Promise<void> {
    await once(this.emitter, 'request');
  }

  /** The result of a tool call, once a request contains it. */
  async answerTo(id: string): Promise<ToolResultMessage> {
    for (;;) {
      const answer = this.requests.at(-1)?.answers.find((one) => one.id === id);
      if (answer) return answer;
      await this.nextRequest();
    }
  }

  /** Stops the server. Rejects with ScriptBroken if the script was broken, or a step was not used. */
  async finish(): Promise<void> {
    await this.close();
    this.broken.throwIfAborted();
    const [index = -1] = this.unused;
    const unused = this.steps[index];
    if (unused) {
      const step = JSON.stringify(unused).slice(0, 300);
      throw new ScriptBroken(`Step ${index + 1} of ${this.steps.length} was never asked for: ${step}`);
    }
  }

  /** Stops the server, and checks nothing. */
  async close(): Promise<void> {
    await this.server?.close();
  }

  private async respond({ method, url = '' }: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const path = url.split('?', 1)[0] ?? '';
    // Agent programs also send these two kinds of request, and neither uses a step.
    if (method === 'HEAD') return void response.writeHead(404).end();
    if (path.endsWith('/count_tokens')) return sendJson(response, 200, { input_tokens: 100 });

    const format = FORMATS.find((one) => one.path.test(path));
    if (!format || method !== 'POST') return this.refuse(response, `The script expects no ${method} ${path}.`);
    if (body === undefined) return this.refuse(response, `The body of ${method} ${path} is not JSON.`);
    const request = requestOf(format, body);
    const number = this.requests.push(request);
    this.emitter.emit('request');
    while (this.patient && this.indexFor(request) === -1) await once(this.emitter, 'step');
    if (response.destroyed) return;

    const index = this.broken.aborted ? -1 : this.indexFor(request);
    const step = this.steps[index];
    this.unused.delete(index);
    if (!step) {
      const last = request.answers.at(-1)?.text.slice(0, 300);
      const hint = last === undefined ? '' : ` The last tool result was: ${last}`;
      return this.refuse(response, `Request ${number} is one more than the script has steps for.${hint}`);
    }
    const missing = [step.expect ?? []].flat().find((piece) => !request.text.includes(piece));
    if (missing !== undefined) {
      return this.refuse(response, `Step ${index + 1} expects ${JSON.stringify(missing)}, which the request lacks.`);
    }
    if (step.delay) await sleep(step.delay * 1000, undefined, { ref: false });
    reply(response, format, request, step, index + 1);
  }

  /** The next step, or among the next that have `for`, the first that is for this request. It is -1 if there is none. */
  private indexFor({ text }: ModelRequest): number {
    const [first] = this.unused;
    for (const index of this.unused) {
      const wanted = this.steps[index]?.for;
      if (wanted === undefined) return index === first ? index : -1;
      if (text.includes(wanted)) return index;
    }
    return -1;
  }

  /** Every agent program gives up at once on this status with this header. */
  private refuse(response: ServerResponse, message: string): void {
    this.failure.abort(new ScriptBroken(message));
    sendError(response, 500, message, { 'x-should-retry': 'false' });
  }
}

function requestOf(format: WireFormat, body: unknown): ModelRequest {
  const strings = (value: unknown): string[] => {
    if (typeof value === 'string') return [value];
    return typeof value === 'object' && value !== null ? Object.values(value).flatMap(strings) : [];
  };
  return {
    format: format.name,
    model: textAt(body, 'model'),
    stream: field(body, 'stream') === true,
    tools: format.toolNames(body),
    text: strings(body).join('\n'),
    answers: format.answers(body),
    body,
  };
}

function reply(response: ServerResponse, format: WireFormat, request: ModelRequest, step: ModelStep, id: number): void {
  const { say, call = [], fault, usage = { input: 100, output: 10 } } = step;
  if (fault === 'stall') return;
  if (fault === 429 && step.resetsIn !== undefined) {
    sendUsageLimit(response, step.resetsIn);
    return;
  }
  if (typeof fault === 'number') {
    sendError(response, fault, `The script has a fault here: ${fault}.`, { 'retry-after': '0' });
    return;
  }
  const calls = [call].flat().map(({ tool: name, namespace, freeform, args = {} }, index) => {
    const json = typeof args === 'string' ? args : JSON.stringify(args);
    return { id: `call_${id}_${index + 1}`, name, namespace, freeform, args: json };
  });
  const message: ModelReply = { id: String(id), model: request.model, text: fault ? 'Cut short' : say, calls, usage };
  const pieces = request.stream
    ? format.events(message, request.body).map(serverSent)
    : JSON.stringify(format.body(message)).split('');
  response.writeHead(200, { 'content-type': request.stream ? 'text/event-stream' : 'application/json' });
  if (fault === 'cut') response.write(pieces.slice(0, 2).join(''), () => response.destroy());
  else response.end(pieces.join(''));
}

function serverSent(event: object | string): string {
  const name = textAt(event, 'type');
  return `${name && `event: ${name}\n`}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`;
}

/** In a shape that both Anthropic's and OpenAI's clients read. */
function sendError(response: ServerResponse, status: number, message: string, headers: object): void {
  const type = { 400: 'invalid_request_error', 401: 'authentication_error', 429: 'rate_limit_error' }[status];
  sendJson(response, status, { type: 'error', error: { type: type ?? 'api_error', message } }, headers);
}

/** As Anthropic's and OpenAI's subscriptions report one. */
function sendUsageLimit(response: ServerResponse, seconds: number): void {
  const resets_at = Math.ceil(Date.now() / 1000 + seconds);
  const message = `The script has a usage limit here. Try again in ${seconds} s.`;
  sendJson(
    response,
    429,
    { type: 'error', error: { type: 'usage_limit_reached', message, resets_at } },
    {
      'retry-after': seconds,
      'x-should-retry': 'false',
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': resets_at,
      'x-codex-primary-used-percent': 100,
      'x-codex-primary-reset-at': resets_at,
    },
  );
}
