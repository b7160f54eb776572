import { withLock } from './process/lock.js';
import { serialQueue } from './serial-queue.js';

/** How carefully a project's files are written. */
export interface Durability {
  /** Whether writes are synced to the disk. */
  sync: boolean;
  /** Does `work` while holding the lock at `path`. */
  lock<T>(path: string, work: () => T | Promise<T>): Promise<T>;
}

/** Safe from crashes, and from other processes. */
export const DURABLE: Durability = { sync: true, lock: withLock };

/** For a throwaway project. Nothing is synced, and its locks order only the callers that share this object. */
export function scratchDurability(): Durability {
  const queues = new Map<string, ReturnType<typeof serialQueue>>();
  return {
    sync: false,
    lock: (path, work) => {
      const queue = queues.get(path) ?? serialQueue();
      queues.set(path, queue);
      return queue(work);
    },
  };
}
