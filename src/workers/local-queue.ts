import type { JobHandler, JobQueue } from './job-queue.js';

const RETRY_MS = 2000;

/** The queue of a project with no shared store, within one process. The ledgers say what is left to do at the next start. */
export class LocalQueue implements JobQueue {
  private readonly waiting = new Map<string, boolean>();
  private readonly active = new Map<string, Promise<void>>();
  private isClosed = false;

  constructor(private readonly handler: JobHandler) {}

  async add(run: string, hasBegun: boolean): Promise<void> {
    this.waiting.set(run, hasBegun);
    this.fill();
  }

  async isIdle(): Promise<boolean> {
    return this.waiting.size + this.active.size === 0;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.active.values());
  }

  private fill(): void {
    const { waiting, active, handler } = this;
    if (active.size >= handler.concurrency) return;
    for (const [run] of [...waiting].sort(([, a], [, b]) => Number(b) - Number(a))) {
      if (this.isClosed || active.size >= handler.concurrency) return;
      if (active.has(run)) continue;
      waiting.delete(run);
      const job = handler.work(run).catch((error) => {
        handler.onError(error);
        setTimeout(() => this.add(run, true), RETRY_MS).unref();
      });
      active.set(
        run,
        job.finally(() => active.delete(run) && this.fill()),
      );
    }
  }
}
