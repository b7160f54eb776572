import { setTimeout as sleep } from 'node:timers/promises';
import type { SupervisorEvent } from '../agents/supervisor/supervisor.js';
import { messageOf, toUserError } from '../base/errors.js';
import { textAt } from '../base/json.js';
import { maskerFor } from '../base/text/secrets.js';
import type { Runtime } from '../runtime/runtime.js';
import { LOGS } from '../store/layout.js';
import { LeaseLost } from '../store/run-store.js';
import { giveUp, type JobOptions, workOn } from './job.js';
import type { JobHandler, JobQueue } from './job-queue.js';
import { LocalQueue } from './local-queue.js';
import { openSharedQueue } from './shared-queue.js';

/** What a worker is given. */
export interface WorkerOptions {
  /** Each job gets a Runtime and settings of its own, so that nothing builds up and nothing goes stale. */
  newRuntime(): Runtime;
  supervision(): Pick<JobOptions, 'resolveAgent' | 'limits' | 'allowedEnv'>;
  concurrency: number;
  /** Whether to end once there is nothing to do. */
  untilIdle: boolean;
  signal: AbortSignal;
  onReady(): void;
  emit(run: string, event: SupervisorEvent): void;
  warn(message: string): void;
}

const POLL_MS = 500;
const RETRY_MS = { busy: 2000, failed: 5000 };
/** How often one worker tries a job that fails for a reason other than an outage. */
const ATTEMPTS = 3;

/** Works on a project's queued runs. */
export class QueueWorker {
  private readonly runtime: Runtime;
  private readonly failures = new Map<string, number>();
  /** When the last of this worker's own short delays ends. */
  private retriesUntil = 0;

  constructor(private readonly options: WorkerOptions) {
    this.runtime = options.newRuntime();
  }

  /** Resolves once the signal is aborted and every agent has stopped, with its work saved and its run back in the queue. */
  async run(): Promise<void> {
    const { signal, untilIdle, onReady } = this.options;
    const queue = await this.openQueue();
    onReady();
    while (!signal.aborted) {
      try {
        const wasIdle = untilIdle && (await queue.isIdle()) && Date.now() > this.retriesUntil;
        if (!(await this.enqueueDue(queue)) && wasIdle) break;
      } catch (error) {
        this.report(error);
      }
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
    await queue.close();
  }

  private async openQueue(): Promise<JobQueue> {
    const { shared } = this.runtime;
    const handler: JobHandler = {
      concurrency: this.options.concurrency,
      work: (run) => this.work(run),
      onError: (error) => this.report(error),
    };
    // This worker's limits may be higher than those at which runs went to sleep.
    await shared?.markDueNow();
    if (shared) return openSharedQueue(shared, handler);
    const queue = new LocalQueue(handler);
    const left = (await this.options.newRuntime().list()).flatMap((run) =>
      'error' in run || !run.queued || run.status !== 'working' ? [] : run,
    );
    for (const { id } of left.sort((a, b) => a.at.localeCompare(b.at))) await queue.add(id, await this.hasBegun(id));
    return queue;
  }

  /** A command only marks its run, in the step that records it. So no crash falls between that and the queue. */
  private async enqueueDue(queue: JobQueue): Promise<boolean> {
    let hasAny = false;
    await this.runtime.store.takeDue(async (runs) => {
      hasAny = true;
      for (const run of runs) await queue.add(run, await this.hasBegun(run));
    });
    return hasAny;
  }

  /** Whether an agent has worked on a run, or it is part of a tree of runs. This reads no ledger. */
  private async hasBegun(run: string): Promise<boolean> {
    const { store } = this.runtime;
    const [top = run] = run.split('.');
    return (await store.listLogs(run, LOGS.transcripts)).length + (await store.list(`${top}.`)).length > 0;
  }

  private async work(id: string): Promise<void> {
    const { newRuntime, supervision, signal } = this.options;
    if (signal.aborted) return this.later(id);
    const runtime = newRuntime();
    const emit = (event: SupervisorEvent): void => this.options.emit(id, event);
    try {
      if (await runtime.has(id)) await workOn(runtime, id, { ...supervision(), signal, emit, later: this.later });
      this.failures.delete(id);
    } catch (error) {
      const code = textAt(error, 'code');
      if (code !== 'busy' || error instanceof LeaseLost) this.report(error, id);
      if (code === 'busy' || code === 'unavailable') return this.later(id, RETRY_MS.busy);
      const attempts = (this.failures.get(id) ?? 0) + 1;
      this.failures.set(id, attempts);
      if (attempts < ATTEMPTS) return this.later(id, RETRY_MS.failed);
      this.failures.delete(id);
      const handle = runtime.handle(id);
      const stop = { reason: 'failed', message: this.describe(error) };
      // A run that cannot even be read is shown as damaged.
      await handle
        .read()
        .then(() => giveUp(handle, stop, emit))
        .catch((cause) => this.report(cause, id));
    }
  }

  private readonly later = (run: string, afterMs = 0): Promise<void> => {
    if (afterMs <= RETRY_MS.failed) this.retriesUntil = Math.max(this.retriesUntil, Date.now() + afterMs);
    return this.runtime.store.markDue(run, afterMs);
  };

  private describe(error: unknown): string {
    return maskerFor(this.runtime.project.env)(messageOf(toUserError(error)));
  }

  private report(error: unknown, run?: string): void {
    this.options.warn(`${run ? `${run}: ` : ''}${this.describe(error)}`);
  }
}
