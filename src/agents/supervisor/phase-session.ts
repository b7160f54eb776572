import { toUserError } from '../../base/errors.js';
import type { SecretMasker } from '../../base/text/secrets.js';
import type { Run } from '../../engine/commands.js';
import { markAs } from '../../runtime/guard/process-origin.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { describeForAgent } from '../../runtime/tools/call.js';
import { taskDocumentParts } from '../../runtime/tools/task-document.js';
import { openTranscript, type Transcript } from '../../runtime/transcripts.js';
import { type Agent, type AgentEvent, AgentFailure, type AgentSession } from '../types.js';
import { PhaseToolHost, type ToolHostEvent } from './phase-tool-host.js';
import { AFTER_RESET, openingPrompt, REMINDER, resumingPrompt, systemPrompt } from './prompts.js';
import { openWithSubagents } from './subagent-tool.js';
import type { UsageMeter } from './usage-meter.js';

/** What an agent may still use for its final message, once its phase is over or waits for a person. */
const GRACE = { turns: 3, ms: 60_000 };
/** How often the limits on time are checked. */
const TICK_MS = 200;

type Prompt = { kind: 'system' | 'opening' | 'answer' | 'reminder' | 'after_reset'; text: string };

/** What a session reports. Each event but `verdict` also goes into its transcript. */
export type SessionEvent =
  | AgentEvent
  | Exclude<ToolHostEvent, { type: 'error' | 'paused' }>
  | { type: 'session'; phase: string; role: string; agent: string; model?: string; cwd: string; transcript?: string }
  | { type: 'instructions'; loaded: string[]; leftOut: string[] }
  | ({ type: 'prompt' } & Prompt);

interface PhaseSessionOptions {
  handle: RunHandle;
  agent: Agent;
  meter: UsageMeter;
  allowedEnv: string[];
  emit(event: SessionEvent): void;
}

/** One agent session in one visit to a phase. It prompts the agent, writes the transcript and enforces the limits. */
export class PhaseSession {
  /** How often the agent has been reminded since a person last answered. */
  reminders = 0;
  host!: PhaseToolHost;
  private isStopped = false;
  private wasLimited = false;
  private session?: AgentSession;
  /** The ledger's seq at the last prompt. */
  private promptedAt?: number;
  private turn?: { halt(error?: unknown): void; leave(): void; grace?: { turns: number; until: number } };

  private constructor(
    private readonly options: PhaseSessionOptions,
    private readonly transcript: Transcript,
    private readonly mask: SecretMasker,
  ) {}

  static async begin(options: PhaseSessionOptions, run: Run): Promise<PhaseSession> {
    const { handle, agent, allowedEnv } = options;
    const session = new PhaseSession(options, await openTranscript(handle, run.state), await maskerOf(handle.project));
    session.host = await PhaseToolHost.open(handle, run, agent, allowedEnv, (event) => session.onEvent(event));
    const { id: phase, role } = session.host.phase;
    const { name, model } = agent;
    const { cwd } = session;
    session.onEvent({ type: 'session', phase, role, agent: name, model, cwd, transcript: session.transcript.file });
    return session;
  }

  private get cwd(): string {
    return this.host.copy ?? this.options.handle.project.root;
  }

  isCurrent(run: Run): boolean {
    return !this.isStopped && this.host.isCurrent(run);
  }

  /** Whether the next prompt would be a reminder: the agent has been prompted, and no person has responded since. */
  needsReminder({ state }: Run): boolean {
    return !this.wasLimited && this.promptedAt !== undefined && state.movedAt <= this.promptedAt;
  }

  /** Prompts the agent, and resolves once it has ended its turn or has been stopped. */
  async runTurn(run: Run, signal: AbortSignal): Promise<void> {
    await this.host.begin();
    const stop = (): void => this.turn?.halt();
    const halted = new Promise<{ error?: unknown } | undefined>((resolve) => {
      this.turn = {
        leave: () => resolve(undefined),
        halt: (error) => {
          this.host.refuseAll();
          resolve({ error });
        },
      };
    });
    const timer = setInterval(() => this.checkRun(), TICK_MS);
    const { checkpointMs } = this.options.handle;
    const saving = checkpointMs && setInterval(() => this.host.checkpoint().catch(this.fail), checkpointMs);
    const ended = new AbortController();
    this.followRun(ended.signal).catch(this.fail);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const finished = this.prompt(run).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    const interruption = await Promise.race([halted, finished]);
    clearInterval(timer);
    clearInterval(saving);
    ended.abort();
    signal.removeEventListener('abort', stop);
    this.turn = undefined;

    // An agent at a usage limit is idle, and keeps its context. Anything else that it started must end before the audit.
    this.wasLimited = interruption?.error instanceof AgentFailure && interruption.error.kind === 'usage_limit';
    if (interruption && !this.wasLimited) await this.stop();
    await this.host.end();
    if (interruption?.error) throw interruption.error;
  }

  async close(): Promise<void> {
    await this.stop();
    await this.host.close();
  }

  private async stop(): Promise<void> {
    this.isStopped = true;
    this.host.refuseAll();
    await this.session?.close();
  }

  private async prompt(run: Run): Promise<void> {
    const prompt = this.promptedAt === undefined ? await this.open(run) : await this.nextPrompt(run, this.promptedAt);
    if (this.isStopped) return this.stop();
    this.promptedAt = run.state.seq;
    this.onEvent({ type: 'prompt', ...prompt });
    await this.session?.prompt(prompt.text);
  }

  /** Opens the agent's session, and returns its first prompt. */
  private async open(run: Run): Promise<Prompt> {
    const { handle, agent, meter, allowedEnv } = this.options;
    const { host, cwd } = this;
    const { setup, copy } = host;
    const fromHooks = await host.connect();
    const { loaded, leftOut, sections } = setup;
    if (loaded.length + leftOut.length > 0) this.onEvent({ type: 'instructions', loaded, leftOut });
    const { rules, progress } = await taskDocumentParts(handle.facts(run), copy !== undefined);
    const text = systemPrompt(rules, sections);
    this.onEvent({ type: 'prompt', kind: 'system', text });
    this.session = await openWithSubagents(agent, {
      ...{ cwd, host, allowedEnv, projectHome: handle.project.home, projectFile: setup.settingsFile },
      systemPrompt: text,
      subagents: { defined: setup.subagents, systemPrompt: systemPrompt(rules, sections, true) },
      tempDirs: copy === undefined ? [] : [copy],
      marks: markAs('agent', handle.project),
      budget: meter.budget,
      emit: (event) => this.onEvent(event),
    });
    return { kind: 'opening', text: openingPrompt([...progress, fromHooks]) };
  }

  private async nextPrompt(run: Run, since: number): Promise<Prompt> {
    const { handle } = this.options;
    if (this.wasLimited && run.state.movedAt <= since) return { kind: 'after_reset', text: AFTER_RESET };
    const isReminder = this.needsReminder(run);
    this.reminders = isReminder ? this.reminders + 1 : 0;
    if (isReminder) return { kind: 'reminder', text: REMINDER };
    const newEntries = (await handle.entriesSince(since)).filter(
      ({ actor }) => actor !== undefined && actor !== 'agent',
    );
    return { kind: 'answer', text: resumingPrompt(describeForAgent(run, newEntries)) };
  }

  private onEvent(event: SessionEvent | ToolHostEvent): void {
    if (event.type === 'error') return void this.turn?.halt(event.error);
    if (event.type === 'paused') return void this.turn?.leave();
    try {
      const masked = this.mask(event);
      if (event.type !== 'verdict') this.transcript.add(masked).catch(this.fail);
      if (event.type === 'usage') this.options.meter.record(this, event.usage);
      this.options.emit(event.type === 'verdict' ? event : masked);
    } catch (error) {
      this.fail(error);
    }
    if (event.type === 'verdict' || event.type === 'usage') this.enforceLimits(event.type === 'verdict');
    if (event.type === 'result' && this.host.copy) this.host.sync().catch(this.fail);
  }

  private readonly fail = (error: unknown): void => this.turn?.halt(toUserError(error));

  /** Other processes move the run too. */
  private async followRun(signal: AbortSignal): Promise<void> {
    const { handle } = this.options;
    for await (const _ of handle.changes(signal)) await handle.read();
  }

  /** Ends the turn if someone else has moved the run on, or if time has run out. */
  private checkRun(): void {
    const { host, turn } = this;
    if (!host.isInWorkflowTool && !turn?.grace && !host.isCurrent(this.options.handle.latest)) turn?.halt();
    else this.enforceLimits(false);
  }

  /** Ends the turn at a limit, or when the agent's final message takes too long. */
  private enforceLimits(isAgentAction: boolean): void {
    const { turn } = this;
    const { meter, handle } = this.options;
    if (!turn) return;
    const { latest } = handle;
    const { turns } = meter.own;
    if (this.host.isCurrent(latest) && latest.state.status === 'working') turn.grace = undefined;
    else if (isAgentAction) turn.grace ??= { turns: turns + GRACE.turns, until: Date.now() + GRACE.ms };
    const isOverdue = turn.grace && (turns > turn.grace.turns || Date.now() > turn.grace.until);
    if (isOverdue || (!isAgentAction && meter.reached())) turn.halt();
  }
}
