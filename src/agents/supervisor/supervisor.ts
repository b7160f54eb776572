import { RunthroughError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import { plural } from '../../base/text/plural.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { hasAgent } from '../../engine/rules/children.js';
import { phasesToWork } from '../../engine/rules/invariants.js';
import { isOpen, unfinishedChildren } from '../../engine/state.js';
import { KILLED } from '../../runtime/facts/last-stop.js';
import { requireSandbox } from '../../runtime/guard/preflight.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { recordUsage, usageInTranscripts } from '../../runtime/views/run-usage.js';
import { NO_AGENT, phaseOf } from '../../workflow/workflow.js';
import type { AgentResolver } from '../resolve-agent.js';
import { filesAtStart } from '../setup/files.js';
import { expanded, serversOf } from '../setup/mcp-settings.js';
import { AgentFailure } from '../types.js';
import { ChildPool } from './child-pool.js';
import { PhaseSession, type SessionEvent } from './phase-session.js';
import { ResetSchedule, sleepUntil, type UsageLimitStop, usageLimitStop } from './usage-limit.js';
import { type UsageLimits, UsageMeter } from './usage-meter.js';

/** What a supervisor reports. `child` is the id of the descendant that it is about. In a `usage` event, the total covers the whole tree so far. */
export type SupervisorEvent = { child?: string } & (
  | SessionEvent
  | { type: 'entry'; entry: Entry }
  | { type: 'waiting' }
  | { type: 'claiming'; phase: string }
  | { type: 'sleeping'; message: string }
);

/**
 * Asks a person for what the run `id` waits for, and resolves to whether to continue. It must give up and resolve once
 * `overtaken` is aborted, which means that someone else has answered.
 */
export type ReviewHandler = (overtaken: AbortSignal, id: string) => Promise<'go_on' | 'leave'>;

/** The agents, reviewer and limits that a Supervisor works with. */
export interface SupervisorOptions {
  resolveAgent: AgentResolver;
  /** Without one, the supervisor stops where a person is needed, unless it is to `wait` for another process. */
  reviewer?: ReviewHandler;
  wait?: boolean;
  /** Whether to sleep until a usage limit is reset. Default: as `wait`. */
  waitsForReset?: boolean;
  limits?: UsageLimits;
  /** Secret variables that the agent's commands keep. */
  allowedEnv?: string[];
  signal?: AbortSignal;
  emit?(event: SupervisorEvent): void;
  /** Called before each step, for a caller that wants to stop early. */
  isDone?(): Promise<boolean>;
}

/** Why a supervisor stopped. */
export type StopReason =
  | { reason: 'complete' | 'cancelled' | 'halted' | 'waiting' | 'interrupted' | 'done' }
  | { reason: 'blocked' | 'no_claim' | 'limit' | 'failed'; message: string }
  | UsageLimitStop;

/** Takes one run forward with agents until it ends, or cannot go on. All its state is in the ledger. */
export class Supervisor {
  session?: PhaseSession;
  readonly meter: UsageMeter;
  private readonly handle: RunHandle;
  private signal: AbortSignal;
  private readonly closing: Promise<void>[] = [];
  private emittedSeq = 0;
  private readonly queue = serialQueue();
  /** A person is asked one thing at a time, whichever child it is for. */
  private readonly prompts: ReturnType<typeof serialQueue>;
  private wasExited = false;
  private readonly resets = new ResetSchedule();
  /** What the run had used before this supervisor. */
  private usedBefore?: Promise<Usage>;

  constructor(
    private readonly runtime: Runtime,
    id: string,
    private readonly options: SupervisorOptions,
    parent?: Supervisor,
  ) {
    this.handle = runtime.handle(id);
    this.meter = new UsageMeter(options.limits, parent?.meter);
    this.prompts = parent?.prompts ?? serialQueue();
    this.signal = options.signal ?? new AbortController().signal;
  }

  async supervise(): Promise<StopReason & { usage: Usage }> {
    const run = await this.handle.open();
    if (isOpen(run.state.status)) await requireSandbox(this.handle, run);
    const stop = await this.handle.asSupervisor(async (lost) => {
      if (lost) this.signal = AbortSignal.any([this.options.signal ?? this.signal, lost]);
      try {
        this.emittedSeq = run.state.seq;
        await this.handle.recordStop();
        await this.handle.auditPending();
        for (const text of (run.state.status === 'working' && (await this.handle.setUpCopy(run))) || [])
          this.options.emit?.({ type: 'hook_failed', text });
        for (;;) {
          const reason = await this.step();
          if (!reason) continue;
          const isShort = 'message' in reason || reason.reason === 'interrupted';
          await this.handle.recordStop(isShort ? { message: 'It was interrupted.', ...reason } : undefined);
          return reason;
        }
      } catch (error) {
        const stop = error instanceof AgentFailure ? { reason: 'failed', message: error.message } : undefined;
        await this.handle.recordStop(stop).catch(() => {});
        throw error;
      } finally {
        await this.close();
      }
    });
    await this.emitNewEntries();
    return { ...stop, usage: this.meter.usage };
  }

  /** One turn of the current phase's agent, and the audit after it. */
  async runTurn(run: Run, signal = this.signal): Promise<void> {
    const { handle, meter, options } = this;
    this.endStaleSession(run);
    const emit = (event: SessionEvent): void => {
      options.emit?.(event.type === 'usage' ? { ...event, usage: meter.usage } : event);
      if (event.type === 'usage') this.saveUsage();
      if (event.type === 'verdict' && event.result.entries.length > 0) this.emitNewEntries().catch(() => {});
    };
    const { role } = phaseOf(run.workflow, run.state.phase);
    this.usedBefore ??= usageInTranscripts(handle);
    await this.usedBefore;
    this.session ??= await PhaseSession.begin(
      { handle, meter, emit, allowedEnv: options.allowedEnv ?? [], agent: await options.resolveAgent(role) },
      run,
    );
    const { session } = this;
    return meter.time(() => session.runTurn(run, signal));
  }

  /** Resolves once every program has ended. */
  async close(): Promise<void> {
    this.endStaleSession();
    await Promise.all(this.closing.splice(0));
    await this.queue(() => {});
  }

  /** The transcripts have the same figures, so a total that cannot be saved is made good by the next supervisor. */
  private saveUsage(): void {
    const total = async (): Promise<Usage> => addUsage((await this.usedBefore) ?? NO_USAGE, this.meter.own);
    this.queue(async () => recordUsage(this.handle, await total())).catch(() => {});
  }

  /** Closes the session unless it is current for this run. The next one does not wait for the program to exit. */
  private endStaleSession(run?: Run): void {
    if (!this.session || (run && this.session.isCurrent(run))) return;
    const closing = this.session.close();
    closing.catch(() => {});
    this.closing.push(closing);
    this.session = undefined;
  }

  private async step(): Promise<StopReason | undefined> {
    if (!this.session) await this.handle.followBase(await this.handle.open());
    await this.emitNewEntries();
    const run = await this.handle.open();
    const { status } = run.state;
    this.endStaleSession(run);
    if (status === 'complete' || status === 'cancelled' || status === 'halted') return { reason: status };
    if (this.signal.aborted) return { reason: 'interrupted' };
    if (await this.options.isDone?.()) return { reason: 'done' };
    if (status !== 'working') return this.waitForReviewer(run);
    if (unfinishedChildren(run.state).length > 0) return this.runChildren(run);
    return hasAgent(run) ? this.runAgent(run) : this.claim(run);
  }

  private async runChildren(run: Run): Promise<StopReason | undefined> {
    const { handle, options } = this;
    await this.requireAgents(run);
    await handle.recordStop(KILLED);
    const supervise = (child: string, signal: AbortSignal): Promise<StopReason> => {
      const emit = options.emit && ((event: SupervisorEvent): void => options.emit?.({ child, ...event }));
      return new Supervisor(this.runtime, child, { ...options, emit, signal, isDone: undefined }, this).supervise();
    };
    const onProgress = (): Promise<void> => this.emitNewEntries();
    const stops = await new ChildPool(handle, {
      size: this.meter.limits.children,
      signal: this.signal,
      supervise,
      onProgress,
    }).run(run);
    const { latest } = handle;
    if (
      this.signal.aborted ||
      latest.state.movedAt !== run.state.movedAt ||
      unfinishedChildren(latest.state).length === 0
    )
      return undefined;
    for (const [id, stop] of stops) {
      if (stop.reason === 'limit') return stop;
      if ('message' in stop) return { ...stop, message: `${id}: ${stop.message}` };
    }
    return [...stops.values()].some(({ reason }) => reason === 'waiting') ? { reason: 'waiting' } : this.claim(latest);
  }

  private async claim(run: Run): Promise<StopReason | undefined> {
    const { id: phase } = phaseOf(run.workflow, run.state.phase);
    this.options.emit?.({ type: 'claiming', phase });
    const { outcome, reasons } = await this.handle.perform({ kind: 'complete' }, run);
    const isStuck = outcome === 'blocked' && this.handle.latest.state.movedAt === run.state.movedAt;
    if (!isStuck || this.signal.aborted) return undefined;
    if (unfinishedChildren(run.state).length > 0) return { reason: 'blocked', message: reasons.join('\n') };
    return { reason: 'blocked', message: `The gate of ${phase} does not hold, and no agent works there.` };
  }

  private async runAgent(run: Run): Promise<StopReason | undefined> {
    const { meter, session } = this;
    const limit = meter.reached();
    if (limit) return this.atLimit(limit);
    if (session?.needsReminder(run) && session.reminders >= meter.limits.reminders) {
      const times = plural(session.reminders, 'reminder');
      return { reason: 'no_claim', message: `The agent stopped without passing ${run.state.phase}, after ${times}.` };
    }
    if (!session) await this.requireAgents(run);
    await this.handle.recordStop(KILLED);
    try {
      await this.runTurn(run);
    } catch (error) {
      if (!(error instanceof AgentFailure)) throw error;
      const message = (await maskerOf(this.handle.project))(error.message);
      if (error.kind === 'setup') throw new AgentFailure(error.kind, message);
      // A failure after the run has moved on is harmless, because the agent's work is already recorded.
      if ((await this.handle.open()).state.movedAt !== run.state.movedAt || this.signal.aborted) return undefined;
      if (error.kind === 'usage_limit') return this.atUsageLimit(message, error.resetsAt);
      return error.kind === 'budget' ? this.atLimit('cost') : { reason: 'failed', message };
    }
    return undefined;
  }

  private async atUsageLimit(cause: string, resetsAt?: number): Promise<StopReason | undefined> {
    const { handle, options } = this;
    if (!(options.waitsForReset ?? options.wait)) return usageLimitStop(cause, resetsAt);
    const resumesAt = this.resets.next(this.meter.own.turns, resetsAt);
    const stop = usageLimitStop(cause, resetsAt, resumesAt);
    await handle.recordStop(stop);
    options.emit?.({ type: 'sleeping', message: stop.message });
    await sleepUntil(resumesAt, handle, this.signal);
    await handle.recordStop();
    return undefined;
  }

  private atLimit(name: keyof UsageLimits): StopReason {
    return { reason: 'limit', message: `The limit on ${name}, ${this.meter.limits[name]}, has been reached.` };
  }

  /** Resolves once the open review or question has been dealt with. */
  private async waitForReviewer({ state }: Run): Promise<StopReason | undefined> {
    const { reviewer, wait } = this.options;
    if (this.wasExited || (!reviewer && !wait)) return { reason: 'waiting' };
    if (!reviewer) this.options.emit?.({ type: 'waiting' });
    const overtaken = new AbortController();
    const watching = (async () => {
      for await (const _ of this.handle.changes(AbortSignal.any([overtaken.signal, this.signal]))) {
        const now = (await this.handle.read()).state;
        const newEntries = now.seq === state.seq ? [] : await this.handle.entriesSince(state.seq);
        this.wasExited = now.movedAt === state.movedAt && newEntries.some(({ event }) => event === 'session.exited');
        if (now.movedAt !== state.movedAt || this.wasExited) break;
      }
    })().finally(() => overtaken.abort());
    const answering =
      reviewer &&
      this.inTurn(overtaken.signal, () => reviewer(overtaken.signal, state.id)).finally(() => overtaken.abort());
    const [outcome] = await Promise.all([answering, watching]);
    return outcome === 'leave' && !this.signal.aborted ? { reason: 'waiting' } : undefined;
  }

  /** Waits for the prompts before this one, unless someone else answers meanwhile. */
  private inTurn(overtaken: AbortSignal, prompt: () => ReturnType<ReviewHandler>): ReturnType<ReviewHandler> {
    return new Promise((resolve, reject) => {
      const giveUp = (): void => resolve('go_on');
      overtaken.addEventListener('abort', giveUp);
      const ask = (): ReturnType<ReviewHandler> | 'go_on' => {
        overtaken.removeEventListener('abort', giveUp);
        return overtaken.aborted ? 'go_on' : prompt();
      };
      this.prompts(ask).then(resolve, reject);
    });
  }

  /** Checks every remaining role now, so that a missing program or server is not found hours later. */
  private async requireAgents(run: Run): Promise<void> {
    const withServers = phasesToWork(run).filter(({ mcp }) => mcp?.length);
    const files = withServers.length > 0 ? await filesAtStart(await this.handle.guard()) : [];
    for (const server of withServers.flatMap((phase) => serversOf(phase, files)))
      expanded(server, { ...this.handle.project.env, CLAUDE_PROJECT_DIR: '.' });
    for (const role of new Set(phasesToWork(run).map(({ role }) => role))) {
      if (role === NO_AGENT) continue;
      const { name, reports } = await this.options.resolveAgent(role);
      const unknown = (['cost', 'tokens'] as const).find((one) => one in this.meter.limits && !reports.includes(one));
      const instead = reports[0] ?? 'turns or seconds';
      if (unknown)
        throw new RunthroughError(
          'usage',
          `${name} does not report its ${unknown} as it works. Limit its ${instead} instead.`,
        );
    }
  }

  /** Emits each entry once and in order, whichever process appended it. */
  private emitNewEntries(): Promise<void> {
    return this.queue(async () => {
      for (const entry of this.options.emit ? await this.handle.entriesSince(this.emittedSeq) : []) {
        this.emittedSeq = entry.seq;
        this.options.emit?.({ type: 'entry', entry });
      }
    });
  }
}
