import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { serialQueue } from '../../base/serial-queue.js';
import { InvalidInput } from '../../input/problems.js';
import { faultOf, QueryError, timedOut, tooWide } from '../db/database.js';
import type { DatabaseSession, RunStatement } from './cursor.js';
import type { WorkerReply, WorkerStart } from './pglite-worker.js';

const IDLE_MS = 300_000;
const WATCH_MS = 200;
const engines = new Map<string, PgliteWorker>();

/**
 * PGlite in a thread. It ignores `statement_timeout`, so a query that runs over is stopped by ending the thread, and the
 * next one starts another. A start takes a second, so all who load the same SQL share one.
 */
export class PgliteWorker {
  private worker?: Worker;
  private idle?: NodeJS.Timeout;
  /** Since when its holder has asked nothing of it. */
  private restingSince?: number;
  private readonly turn = serialQueue();

  /** `key` stands for the SQL that is loaded. */
  static for(key: string): PgliteWorker {
    const engine = engines.get(key) ?? new PgliteWorker();
    engines.set(key, engine);
    return engine;
  }

  /** Has the database to itself until it is released. */
  async session(start: WorkerStart, timeoutMs: number): Promise<DatabaseSession> {
    const pass = await this.awaitTurn(timeoutMs);
    const release = (): void => {
      this.restingSince = undefined;
      this.worker?.unref();
      this.idle = setTimeout(() => void this.stop(), IDLE_MS).unref();
      pass();
    };
    clearTimeout(this.idle);
    try {
      this.worker ??= await started(start);
    } catch (error) {
      release();
      throw error;
    }
    return { run: (sql, values) => this.run({ sql, values }, timeoutMs), release };
  }

  /** Frees its memory, once it is not in use. */
  stop(): Promise<void> {
    return this.turn(() => this.end());
  }

  /** A holder that rests may be an export whose reader waits for this very query. */
  private awaitTurn(timeoutMs: number): Promise<() => void> {
    return new Promise((take, fail) => {
      let hasGivenUp = false;
      const watch = setInterval(() => {
        if (this.restingSince === undefined || performance.now() - this.restingSince < timeoutMs) return;
        hasGivenUp = true;
        clearInterval(watch);
        fail(new QueryError('The embedded database takes one query at a time. Read the open export to its end first.'));
      }, WATCH_MS);
      void this.turn(() => {
        clearInterval(watch);
        return hasGivenUp ? undefined : new Promise<void>(take);
      });
    });
  }

  private async run(request: object, timeoutMs: number): ReturnType<RunStatement> {
    const { worker } = this;
    if (!worker) throw new QueryError('The embedded database was stopped.');
    const signal = AbortSignal.timeout(timeoutMs);
    this.restingSince = undefined;
    worker.ref();
    worker.postMessage(request);
    const [reply]: WorkerReply[] = await once(worker, 'message', { signal }).catch(async (error) => {
      await this.end();
      if (signal.aborted) throw timedOut(timeoutMs);
      throw new QueryError(`The query was too much for the embedded database: ${messageOf(error)}. Narrow it.`);
    });
    this.restingSince = performance.now();
    if (reply?.rows) return reply.rows;
    if (reply?.error) throw faultOf(reply.error, timeoutMs);
    await this.end();
    throw tooWide();
  }

  private async end(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }
}

async function started(workerData: WorkerStart): Promise<Worker> {
  const worker = new Worker(join(packageRoot(), 'dist/sql-worker.js'), { workerData, execArgv: [] });
  worker.on('error', () => {});
  const [{ problems }]: [WorkerReply] = (await once(worker, 'message').catch((error) => {
    throw new RunthroughError('service', `The embedded database could not start: ${messageOf(error)}`);
  })) as [WorkerReply];
  if (!problems) return worker;
  await worker.terminate();
  throw new InvalidInput(problems);
}
