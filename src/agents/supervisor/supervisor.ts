import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError } from '../../base/errors.js';
import { holdLock } from '../../base/fs/lock.js';
import { inTurn } from '../../base/serial-queue.js';
import { count } from '../../base/text/plural.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { isOpen } from '../../engine/state.js';
import { requireSandbox } from '../../runtime/guard/preflight.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import type { RunDriver } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { NO_AGENT, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { Staff } from '../resolve-agent.js';
import { AgentFailure, type Usage } from '../types.js';
import { Shift, type ShiftEvent } from './phase-session.js';
import { type Limits, Meter } from './usage-meter.js';

const POLL_MS = 100;

/** `usage` is that of all sessions so far. */
export type SupervisorEvent =
  ShiftEvent | { type: 'entry'; entry: Entry } | { type: 'waiting' } | { type: 'claiming'; phase: string };

/**
 * Has a person deal with what the run waits for, and resolves to whether to go on. It is to give up, and resolve, once
 * `overtaken` is aborted: someone else has answered.
 */
export type Reviewer = (overtaken: AbortSignal) => Promise<'go_on' | 'leave'>;

export interface SupervisorOptions {
  staff: Staff;
  /** Without one, the supervisor stops where a person is needed, unless it is to `wait` for another process. */
  reviewer?: Reviewer;
  wait?: boolean;
  limits?: Limits;
  /** Secret variables that the agent's commands keep. */
  kept?: string[];
  signal?: AbortSignal;
  tell?(event: SupervisorEvent): void;
  /** Asked before each step, for a caller that wants to stop early. */
  isDone?(): Promise<boolean>;
}

export type Stop =
  | { reason: 'complete' | 'cancelled' | 'halted' | 'waiting' | 'interrupted' | 'done' }
  | { reason: 'blocked' | 'no_claim' | 'limit' | 'failed'; message: string };

/** Takes one run forward with agents until it ends, or cannot go on. All that it knows is in the ledger. */
export class Supervisor {
  shift?: Shift;
  readonly meter: Meter;
  private readonly driver: RunDriver;
  private readonly signal: AbortSignal;
  private readonly leaving: Promise<void>[] = [];
  private told = 0;
  private readonly queue = inTurn();
  private wasExited = false;

  constructor(
    runtime: Runtime,
    private readonly id: string,
    private readonly options: SupervisorOptions,
  ) {
    this.driver = runtime.driver(id);
    this.meter = new Meter(options.limits);
    this.signal = options.signal ?? new AbortController().signal;
  }

  async supervise(): Promise<Stop & { usage: Usage }> {
    const run = await this.driver.open();
    if (isOpen(run.state.status)) await requireSandbox(this.driver, run);
    const release = holdLock(this.driver.journal.folder.path('supervisor.lock'));
    if ('holder' in release) {
      throw new RunthroughError(
        'busy',
        `Process ${release.holder} is already running ${this.id}. Let it finish, or end it.`,
      );
    }
    let stop: Stop | undefined;
    try {
      this.told = run.state.seq;
      await this.driver.catchUp();
      while (!stop) stop = await this.step();
    } finally {
      await this.dismiss().finally(release);
    }
    await this.tellNews();
    return { ...stop, usage: this.meter.usage };
  }

  /** One turn of the current phase's agent, and the audit after it. */
  async work(run: Run, signal = this.signal): Promise<void> {
    const { driver, meter, options } = this;
    this.relieve(run);
    const tell = (event: ShiftEvent): void => {
      options.tell?.(event.type === 'usage' ? { ...event, usage: meter.usage } : event);
      if (event.type === 'verdict' && event.result.entries.length > 0) this.tellNews().catch(() => {});
    };
    const { role } = phaseOf(run.workflow, run.state.phase);
    this.shift ??= await Shift.begin(
      { driver, meter, tell, kept: options.kept ?? [], agent: await options.staff(role) },
      run,
    );
    const { shift } = this;
    return meter.time(() => shift.work(run, signal));
  }

  /** Resolves once every program has ended. */
  async dismiss(): Promise<void> {
    this.relieve();
    await Promise.all(this.leaving.splice(0));
  }

  /** Ends the shift unless it holds this run. The next need not wait for its idle program to exit. */
  private relieve(run?: Run): void {
    if (!this.shift || (run && this.shift.holds(run))) return;
    const leaving = this.shift.close();
    leaving.catch(() => {});
    this.leaving.push(leaving);
    this.shift = undefined;
  }

  private async step(): Promise<Stop | undefined> {
    await this.tellNews();
    const run = await this.driver.open();
    const { status } = run.state;
    this.relieve(run);
    if (status === 'complete' || status === 'cancelled' || status === 'halted') return { reason: status };
    if (this.signal.aborted) return { reason: 'interrupted' };
    if (await this.options.isDone?.()) return { reason: 'done' };
    if (status !== 'working') return this.attend(run);
    const phase = phaseOf(run.workflow, run.state.phase);
    return phase.role === NO_AGENT ? this.claim(run) : this.employ(run);
  }

  private async claim(run: Run): Promise<Stop | undefined> {
    const { id: phase } = phaseOf(run.workflow, run.state.phase);
    this.options.tell?.({ type: 'claiming', phase });
    const { outcome } = await this.driver.perform({ kind: 'complete' }, run);
    const isStuck = outcome === 'blocked' && this.driver.journal.latest.state.movedAt === run.state.movedAt;
    if (!isStuck || this.signal.aborted) return undefined;
    return { reason: 'blocked', message: `The gate of ${phase} does not hold, and no agent works there.` };
  }

  private async employ(run: Run): Promise<Stop | undefined> {
    const { meter, shift } = this;
    const limit = meter.reached();
    if (limit) return this.atLimit(limit);
    if (shift?.needsReminder(run) && shift.reminders >= meter.limits.reminders) {
      const times = count(shift.reminders, 'reminder');
      return { reason: 'no_claim', message: `The agent stopped without passing ${run.state.phase}, after ${times}.` };
    }
    if (!shift) await this.requireStaff(run);
    try {
      await this.work(run);
    } catch (error) {
      if (!(error instanceof AgentFailure)) throw error;
      const message = (await maskerOf(this.driver.journal.folder))(error.message);
      if (error.kind === 'setup') throw new AgentFailure(error.kind, message);
      // A failure in its closing words costs nothing: what it did is on record.
      if ((await this.driver.open()).state.movedAt !== run.state.movedAt || this.signal.aborted) return undefined;
      return error.kind === 'budget' ? this.atLimit('cost') : { reason: 'failed', message };
    }
    return undefined;
  }

  private atLimit(name: keyof Limits): Stop {
    return { reason: 'limit', message: `The limit on ${name}, ${this.meter.limits[name]}, has been reached.` };
  }

  /** Until the run no longer waits for what it waited for. */
  private async attend({ state }: Run): Promise<Stop | undefined> {
    const { reviewer, wait } = this.options;
    if (this.wasExited || (!reviewer && !wait)) return { reason: 'waiting' };
    if (!reviewer) this.options.tell?.({ type: 'waiting' });
    const overtaken = new AbortController();
    const watching = (async () => {
      while (!overtaken.signal.aborted && !this.signal.aborted) {
        await sleep(POLL_MS, undefined, { signal: overtaken.signal }).catch(() => {});
        const now = (await this.driver.journal.read()).state;
        const news = now.seq === state.seq ? [] : await this.driver.journal.since(state.seq);
        this.wasExited = now.movedAt === state.movedAt && news.some(({ event }) => event === 'session.exited');
        if (now.movedAt !== state.movedAt || this.wasExited) break;
      }
    })().finally(() => overtaken.abort());
    const answering = reviewer?.(overtaken.signal).finally(() => overtaken.abort());
    const [outcome] = await Promise.all([answering, watching]);
    return outcome === 'leave' && !this.signal.aborted ? { reason: 'waiting' } : undefined;
  }

  /** So that a role which comes hours later does not turn out to have no program. */
  private async requireStaff({ workflow, state }: Run): Promise<void> {
    const ahead = workflow.phases.slice(positionOf(workflow, state.phase));
    for (const role of new Set(
      ahead.filter(({ id }) => !declaredSkip({ workflow, state }, id)).map(({ role }) => role),
    )) {
      if (role === NO_AGENT) continue;
      const { name, reckonsCost } = await this.options.staff(role);
      if (reckonsCost || this.meter.limits.cost === undefined) continue;
      throw new RunthroughError(
        'usage',
        `${name} does not tell its cost, so that cannot be limited. Limit its tokens instead.`,
      );
    }
  }

  /** Tells each entry once and in order, whichever process appended it. */
  private tellNews(): Promise<void> {
    return this.queue(async () => {
      for (const entry of this.options.tell ? await this.driver.journal.since(this.told) : []) {
        this.told = entry.seq;
        this.options.tell?.({ type: 'entry', entry });
      }
    });
  }
}
