import { toUserError } from '../../base/errors.js';
import type { Masker } from '../../base/text/secrets.js';
import type { Run } from '../../engine/commands.js';
import { markAs } from '../../runtime/guard/process-origin.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { describeForAgent } from '../../runtime/tools/call.js';
import { taskDocument } from '../../runtime/tools/task-document.js';
import type { Transcript } from '../../runtime/transcripts.js';
import { openTranscript } from '../../runtime/transcripts.js';
import type { Agent, AgentEvent, AgentSession } from '../types.js';
import { projectInstructions } from './instructions.js';
import { PhaseToolHost, type ToolHostEvent } from './phase-tool-host.js';
import { openingPrompt, REMINDER, resumingPrompt } from './prompts.js';
import type { UsageMeter } from './usage-meter.js';

/** What an agent may still use for its closing words, once its phase is over or waits for a person. */
const GRACE = { turns: 3, ms: 60_000 };
/** How often the limits on time are checked. */
const TICK_MS = 200;

export type SessionEvent =
  | AgentEvent
  | Exclude<ToolHostEvent, { type: 'fault' }>
  | { type: 'session'; phase: string; role: string; agent: string; model?: string; cwd: string; transcript: string }
  | { type: 'prompt'; kind: 'opening' | 'answer' | 'reminder'; text: string };

interface PhaseSessionOptions {
  handle: RunHandle;
  agent: Agent;
  meter: UsageMeter;
  allowedEnv: string[];
  emit(event: SessionEvent): void;
}

/** One agent's context in one entry of a phase: its prompts, its transcript, and when to cut it short. */
export class PhaseSession {
  /** How often it has been reminded since a person last answered. */
  reminders = 0;
  /** Its program is gone, and its context with it. */
  isOver = false;
  host!: PhaseToolHost;
  private session!: AgentSession;
  /** The ledger's seq at the last prompt. */
  private promptedAt?: number;
  private turn?: { halt(error?: unknown): void; grace?: { turns: number; until: number } };

  private constructor(
    private readonly options: PhaseSessionOptions,
    private readonly transcript: Transcript,
    private readonly mask: Masker,
  ) {}

  static async begin(options: PhaseSessionOptions, run: Run): Promise<PhaseSession> {
    const { handle, agent, meter, allowedEnv } = options;
    const { project } = handle;
    const session = new PhaseSession(options, await openTranscript(handle, run.state), await maskerOf(handle.project));
    const emit = (event: AgentEvent | ToolHostEvent): void => session.onEvent(event);
    const host = await PhaseToolHost.open(handle, run, allowedEnv, emit);
    const cwd = host.copy ?? project.root;
    const tempDirs = host.copy === undefined ? [] : [host.copy];
    session.host = host;
    session.session = await agent.open({
      cwd,
      host,
      tempDirs,
      marks: markAs('agent', project),
      allowedEnv,
      budget: meter.budget,
      emit,
    });
    const { id: phase, role } = host.phase;
    session.onEvent({
      type: 'session',
      phase,
      role,
      agent: agent.name,
      model: agent.model,
      cwd,
      transcript: session.transcript.file,
    });
    return session;
  }

  isCurrent(run: Run): boolean {
    return !this.isOver && this.host.isCurrent(run);
  }

  /** Whether the next prompt would be a reminder: it has had one, and no person has answered it since. */
  needsReminder({ state }: Run): boolean {
    return this.promptedAt !== undefined && state.movedAt <= this.promptedAt;
  }

  /** Prompts the agent, and resolves once it has ended its turn or was cut short. Rejects with what went wrong. */
  async runTurn(run: Run, signal: AbortSignal): Promise<void> {
    const prompt = await this.promptFor(run);
    this.promptedAt = run.state.seq;
    await this.host.begin();
    this.onEvent({ type: 'prompt', ...prompt });

    const stop = (): void => this.turn?.halt();
    const halted = new Promise<{ error?: unknown }>((resolve) => {
      this.turn = {
        halt: (error) => {
          this.host.refuseAll();
          resolve({ error });
        },
      };
    });
    const timer = setInterval(() => this.checkRun(), TICK_MS);
    const ended = new AbortController();
    this.followRun(ended.signal).catch(this.fail);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const spoken = this.session.prompt(prompt.text).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    const cut = await Promise.race([halted, spoken]);
    clearInterval(timer);
    ended.abort();
    signal.removeEventListener('abort', stop);
    this.turn = undefined;

    // Whatever it started must have ended before the audit.
    if (cut) await this.stop();
    await this.host.end();
    if (cut?.error) throw cut.error;
  }

  async close(): Promise<void> {
    await this.stop();
    await this.host.close();
  }

  private stop(): Promise<void> {
    this.isOver = true;
    this.host.refuseAll();
    return this.session.close();
  }

  private async promptFor(run: Run): Promise<{ kind: 'opening' | 'answer' | 'reminder'; text: string }> {
    const { handle } = this.options;
    const since = this.promptedAt;
    if (since === undefined) {
      const document = await taskDocument(handle.facts(run), this.host.copy !== undefined);
      return { kind: 'opening', text: openingPrompt(document, await projectInstructions(await handle.guard())) };
    }
    const isReminder = this.needsReminder(run);
    this.reminders = isReminder ? this.reminders + 1 : 0;
    if (isReminder) return { kind: 'reminder', text: REMINDER };
    const news = (await handle.entriesSince(since)).filter(({ actor }) => actor !== undefined && actor !== 'agent');
    return { kind: 'answer', text: resumingPrompt(describeForAgent(run, news)) };
  }

  private onEvent(event: SessionEvent | ToolHostEvent): void {
    if (event.type === 'fault') {
      this.turn?.halt(event.error);
      return;
    }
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
    if (!host.isCommanding && !turn?.grace && !host.isCurrent(this.options.handle.latest)) turn?.halt();
    else this.enforceLimits(false);
  }

  /** Cuts the turn short at a limit, or when the closing words go on too long. */
  private enforceLimits(isOwnDoing: boolean): void {
    const { turn } = this;
    const { meter, handle } = this.options;
    if (!turn) return;
    const { latest } = handle;
    const { turns } = meter.usage;
    if (this.host.isCurrent(latest) && latest.state.status === 'working') turn.grace = undefined;
    else if (isOwnDoing) turn.grace ??= { turns: turns + GRACE.turns, until: Date.now() + GRACE.ms };
    const isOverdue = turn.grace && (turns > turn.grace.turns || Date.now() > turn.grace.until);
    if (isOverdue || (!isOwnDoing && meter.reached())) turn.halt();
  }
}
