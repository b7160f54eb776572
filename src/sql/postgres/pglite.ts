import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { serialQueue } from '../../base/serial-queue.js';
import { InvalidInput } from '../../input/problems.js';
import { toQueryError, QueryError, timeoutError, tooLargeError } from '../db/database.js';
import type { DatabaseSession, RunStatement } from './cursor.js';
import type { PgliteReply, PgliteStartup } from './pglite-worker.js';

const IDLE_MS = 300_000;
const POLL_MS = 200;
const instances = new Map<string, PgliteWorker>();

/**
 * PGlite in a thread. It ignores `statement_timeout`, so a query that runs over is stopped by ending the thread, and the
 * next one starts another. A start takes a second, so all who load the same SQL share one.
 */
export class PgliteWorker {
  private worker?: Worker;
  private stopTimer?: NodeJS.Timeout;
  /** Since when its holder has asked nothing of it. */
  private idleSince?: number;
  private readonly enqueue = serialQueue();

  /** `key` stands for the SQL that is loaded. */
  static for(key: string): PgliteWorker {
    const engine = instances.get(key) ?? new PgliteWorker();
    instances.set(key, engine);
    return engine;
  }

  /** Has the database to itself until it is released. */
  async session(start: PgliteStartup, timeoutMs: number): Promise<DatabaseSession> {
    const pass = await this.acquire(timeoutMs);
    const release = (): void => {
      this.idleSince = undefined;
      this.worker?.unref();
      this.stopTimer = setTimeout(() => void this.stop(), IDLE_MS).unref();
      pass();
    };
    clearTimeout(this.stopTimer);
    try {
      this.worker ??= await startWorker(start);
    } catch (error) {
      release();
      throw error;
    }
    return { run: (sql, values) => this.run({ sql, values }, timeoutMs), release };
  }

  /** Frees its memory, once it is not in use. */
  stop(): Promise<void> {
    return this.enqueue(() => this.terminate());
  }

  /** A holder that rests may be an export whose reader waits for this very query. */
  private acquire(timeoutMs: number): Promise<() => void> {
    return new Promise((take, fail) => {
      let hasGivenUp = false;
      const watch = setInterval(() => {
        if (this.idleSince === undefined || performance.now() - this.idleSince < timeoutMs) return;
        hasGivenUp = true;
        clearInterval(watch);
        fail(new QueryError('The embedded database takes one query at a time. Read the open export to its end first.'));
      }, POLL_MS);
      void this.enqueue(() => {
        clearInterval(watch);
        return hasGivenUp ? undefined : new Promise<void>(take);
      });
    });
  }

  private async run(request: object, timeoutMs: number): ReturnType<RunStatement> {
    const { worker } = this;
    if (!worker) throw new QueryError('The embedded database was stopped.');
    const signal = AbortSignal.timeout(timeoutMs);
    this.idleSince = undefined;
    worker.ref();
    worker.postMessage(request);
    const [reply]: PgliteReply[] = await once(worker, 'message', { signal }).catch(async (error) => {
      await this.terminate();
      if (signal.aborted) throw timeoutError(timeoutMs);
      throw new QueryError(`The query was too much for the embedded database: ${messageOf(error)}. Narrow it.`);
    });
    this.idleSince = performance.now();
    if (reply?.rows) return reply.rows;
    if (reply?.error) throw toQueryError(reply.error, timeoutMs);
    await this.terminate();
    throw tooLargeError();
  }

  private async terminate(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }
}

async function startWorker(workerData: PgliteStartup): Promise<Worker> {
  const worker = new Worker(join(packageRoot(), 'dist/sql-worker.js'), { workerData, execArgv: [] });
  worker.on('error', () => {});
  const [{ problems }]: [PgliteReply] = (await once(worker, 'message').catch((error) => {
    throw new RunthroughError('service', `The embedded database could not start: ${messageOf(error)}`);
  })) as [PgliteReply];
  if (!problems) return worker;
  await worker.terminate();
  throw new InvalidInput(problems);
}
