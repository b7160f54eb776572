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
  const queues = new Map<string, Promise<unknown>>();
  return {
    durable: false,
    lock: (path, work) => {
      const turn = (queues.get(path) ?? Promise.resolve()).then(work, work);
      queues.set(path, turn);
      return turn;
    },
  };
}
