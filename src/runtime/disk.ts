import { inTurn } from '../base/in-turn.js';
import { withLock } from '../base/lock.js';

/** What a project's files are kept safe from. */
export interface Disk {
  /** Whether each write is synced, and replaces a file in one step. */
  durable: boolean;
  lock<T>(path: string, work: () => T | Promise<T>): Promise<T>;
}

export const SHARED_DISK: Disk = { durable: true, lock: withLock };

/** For a throwaway project: its locks order only the callers of one Runtime. */
export function scratchDisk(): Disk {
  const queues = new Map<string, ReturnType<typeof inTurn>>();
  return {
    durable: false,
    lock: (path, work) => {
      const queue = queues.get(path) ?? inTurn();
      queues.set(path, queue);
      return queue(work);
    },
  };
}
