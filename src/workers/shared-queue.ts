// The queue of a shared store: BullMQ, on the same PostgreSQL.
import type { PostgresConnectionOptions, Processor } from 'bullmq';
import type Pg from 'pg';
import { messageOf } from '../base/errors.js';
import { packageRoot } from '../base/fs/package-root.js';
import { sha256 } from '../base/hash.js';
import { lazyRequire } from '../base/lazy-require.js';
import { SCHEMAS } from '../store/postgres/migrations.js';
import type { PostgresRunStore } from '../store/postgres/postgres-store.js';
import type { JobHandler, JobQueue } from './job-queue.js';

const bullmq = lazyRequire<typeof import('./bullmq.js')>(`${packageRoot()}/dist/bullmq.cjs`);

/** A job is never given up, since only the ledger says when a run has stopped. */
const FOR_EVER = 2 ** 30;
const RETRY_MS = 2000;

/** Makes or updates the queue's tables. */
export const migrateQueue = (client: Pg.Client): Promise<unknown> => bullmq().runMigrations(client, SCHEMAS.queue);

/** Joins a project's queue as one of its workers. */
export async function openSharedQueue(
  store: PostgresRunStore,
  { concurrency, work, onError }: JobHandler,
): Promise<JobQueue> {
  const { Queue, Worker, createPostgresBackend } = bullmq();
  const name = `runs-${sha256(await store.project()).slice(0, 16)}`;
  const connection: PostgresConnectionOptions = {
    ...((await store.database.config()) as object),
    schema: SCHEMAS.queue,
    max: 2,
  };
  const report = (error: unknown): void => onError(new Error(`The queue reports: ${messageOf(error)}`));
  const leaseMs = store.leaseSeconds * 1000;
  const queue = new Queue(name, { connection }, createPostgresBackend).on('error', report);
  await queue.waitUntilReady().catch((error) => Promise.reject(store.database.explain(error)));
  const options = {
    ...{ connection, concurrency, maxStalledCount: FOR_EVER, runRetryDelay: RETRY_MS },
    // A dead worker's job is handed on at about the time when its lease on the run expires.
    ...{ lockDuration: Math.ceil((leaseMs * 2) / 3), stalledInterval: Math.ceil(leaseMs / 6) },
  };
  const processor: Processor<{ run: string }, void> = ({ data }) => work(data.run);
  const worker = new Worker(name, processor, options, createPostgresBackend).on('error', report);
  return {
    async add(run, hasBegun) {
      await queue.add(
        'work',
        { run },
        {
          priority: hasBegun ? 1 : 2,
          deduplication: { id: run, keepLastIfActive: true },
          ...{
            attempts: FOR_EVER,
            backoff: { type: 'fixed', delay: RETRY_MS },
            removeOnComplete: true,
            removeOnFail: true,
          },
        },
      );
    },
    isIdle: async () => (await queue.getJobCountByTypes('waiting', 'prioritized', 'active', 'delayed')) === 0,
    async close() {
      await worker.close();
      await queue.close();
    },
  };
}
