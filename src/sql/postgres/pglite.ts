import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { serialQueue } from '../../base/serial-queue.js';
import { InvalidInput } from '../../input/problems.js';
import { QueryError, timeoutError, tooLargeError, toQueryError } from '../db/database.js';
import type { DatabaseSession, RunStatement } from './cursor.js';
import type { PgliteReply, PgliteStartup } from './pglite-worker.js';

const IDLE_MS = 300_000;
const POLL_MS = 200;
const instances = new Map<string, PgliteWorker>();

/**
 * Runs PGlite in a thread. PGlite ignores `statement_timeout`, so a slow query is stopped by terminating the thread,
 * and the next query starts a new one. Starting takes a second, so databases that load the same SQL share a thread.
 */
export class PgliteWorker {
  private worker?: Worker;
  private stopTimer?: NodeJS.Timeout;
  /** When the current session's last statement ended. Unset while one runs, and between sessions. */
  private idleSince?: number;
  private readonly enqueue = serialQueue();

  /** `key` identifies the SQL that is loaded. */
  static for(key: string): PgliteWorker {
    const instance = instances.get(key) ?? new PgliteWorker();
    instances.set(key, instance);
    return instance;
  }

  /** The session has exclusive use of the database until it is released. */
  async session(start: PgliteStartup, timeoutMs: number): Promise<DatabaseSession> {
    const unlock = await this.acquire(timeoutMs);
    const release = (): void => {
      this.idleSince = undefined;
      this.worker?.unref();
      this.stopTimer = setTimeout(() => void this.stop(), IDLE_MS).unref();
      unlock();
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

  /** Frees the thread's memory, after any open sessions end. */
  stop(): Promise<void> {
    return this.enqueue(() => this.terminate());
  }

  /** Times out behind an idle session, or we would deadlock behind an export whose reader awaits this query. */
  private acquire(timeoutMs: number): Promise<() => void> {
    return new Promise((resolve, reject) => {
      let hasGivenUp = false;
      const poll = setInterval(() => {
        if (this.idleSince === undefined || performance.now() - this.idleSince < timeoutMs) return;
        hasGivenUp = true;
        clearInterval(poll);
        reject(new QueryError('The embedded database takes one query at a time. Finish reading the export first.'));
      }, POLL_MS);
      void this.enqueue(() => {
        clearInterval(poll);
        return hasGivenUp ? undefined : new Promise<void>(resolve);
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
  const [{ problems }] = (await once(worker, 'message').catch((error) => {
    throw new RunthroughError('service', `The embedded database could not start: ${messageOf(error)}`);
  })) as [PgliteReply];
  if (!problems) return worker;
  await worker.terminate();
  throw new InvalidInput(problems);
}
