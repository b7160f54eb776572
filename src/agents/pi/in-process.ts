import { setTimeout as sleep } from 'node:timers/promises';
import { field, listAt, textAt, textOfContent } from '../../base/json.js';
import { withRemedy } from '../adapter.js';
import {
  type Agent,
  AgentFailure,
  type AgentSession,
  modelFailure,
  type SessionSpec,
  type ToolHost,
} from '../types.js';
import { pi as adapter } from './adapter.js';
import type { PiApi, PiContext } from './api.js';
import { PiEventParser } from './events.js';
import { guardPi, offerTools, piTools } from './guard-extension.js';

const POLL_MS = 10;
/** Pi does not tell an extension that it will retry. By default, it waits at most 8 s before it does. */
const RETRY_MS = 10_000;
const FORWARDED_EVENTS = ['message_end', 'tool_execution_start', 'tool_execution_end', 'turn_end'];

/** The Pi that has loaded our extension, as an agent for a supervisor in its own process. */
export class InProcessPi {
  /** This stays set after its session, refusing everything, so that a retry or a late prompt is never unguarded. */
  private host?: ToolHost;
  private userTools?: string[];
  private opening?: string;
  private events?: PiEventParser;
  private systemPrompt?: string;
  private endTurn = (): void => {};
  private turnsStarted = 0;

  constructor(private readonly pi: PiApi) {
    guardPi(pi, () => this.host);
    for (const name of FORWARDED_EVENTS) pi.on(name, (event) => void this.events?.onMessage(event));
    pi.on('agent_start', () => void this.turnsStarted++);
    pi.on('agent_end', () => this.endTurn());
    pi.on(
      'before_agent_start',
      (event) => this.host && { systemPrompt: `${textAt(event, 'systemPrompt')}\n\n${this.systemPrompt}` },
    );
    // A fresh context for each phase: the model is sent nothing from before its opening prompt.
    pi.on('context', (event) => {
      const messages = listAt(event, 'messages');
      const isOpening = (one: unknown): boolean => textOfContent(field(one, 'content')) === this.opening;
      return this.host && { messages: messages.slice(Math.max(0, messages.findLastIndex(isOpening))) };
    });
  }

  agent(context: PiContext): Agent {
    const { model } = context;
    if (!model || !context.modelRegistry.hasConfiguredAuth(model)) {
      throw withRemedy(adapter, new AgentFailure('setup', 'No model is selected, or it has no key.'));
    }
    return {
      name: adapter.name,
      model: model.id,
      reports: ['tokens', 'cost'],
      subagentTool: 'none',
      open: async (spec) => this.open(spec, context),
    };
  }

  /** Gives Pi back to its user, with the tools that it had. */
  release(): void {
    if (this.userTools) this.pi.setActiveTools(this.userTools);
    this.host = undefined;
    this.userTools = undefined;
  }

  private open({ host, emit, systemPrompt = '' }: SessionSpec, context: PiContext): AgentSession {
    if (!host) throw new Error('An in-process Pi needs a tool host.');
    const events = new PiEventParser(emit);
    this.userTools ??= this.pi.getActiveTools();
    this.host = host;
    this.opening = undefined;
    this.systemPrompt = systemPrompt;
    offerTools(this.pi, host);
    this.pi.setActiveTools(piTools(host));
    const idle = async (): Promise<void> => {
      while (!context.isIdle()) await sleep(POLL_MS);
    };
    return {
      prompt: async (text) => {
        await idle();
        this.events = events;
        this.opening ??= text;
        await this.turnOf(() => this.pi.sendUserMessage(text));
        while (events.error && !events.wasAborted && modelFailure(events.error).kind !== 'setup') {
          const text = events.error;
          if (!(await this.retryAfter(events))) break;
          emit({ type: 'retry', text });
        }
        if (events.wasAborted) throw new AgentFailure('program', 'You stopped the agent.');
        if (events.error) throw withRemedy(adapter, modelFailure(events.error));
      },
      close: async () => {
        this.events = undefined;
        if (!context.isIdle()) context.abort();
        await idle();
      },
    };
  }

  private turnOf(start = (): void => {}): Promise<void> {
    return new Promise((resolve) => {
      this.endTurn = resolve;
      start();
    });
  }

  /** Waits for Pi's own retry, and for the end of that turn. False if there is none. */
  private async retryAfter(events: PiEventParser): Promise<boolean> {
    const [started, deadline, ended] = [this.turnsStarted, Date.now() + RETRY_MS, this.turnOf()];
    while (this.turnsStarted === started && this.events === events && Date.now() < deadline) await sleep(POLL_MS);
    if (this.turnsStarted === started) return false;
    await ended;
    return true;
  }
}
