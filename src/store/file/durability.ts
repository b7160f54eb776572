import { withLock } from '../../base/fs/lock.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Artifact } from '../../checkout/artifacts/reader.js';

/** What a project's files are kept safe from. */
export interface Disk {
  /** Whether each write is synced, and replaces a file in one step. */
  durable: boolean;
  /**
   * Present while nothing but one Runtime has written there, so that it need not look at its own files again. By path:
   * what was read, and where a folder really is.
   */
  memory?: { artifacts: Map<string, Artifact>; folders: Map<string, string> };
  lock<T>(path: string, work: () => T | Promise<T>): Promise<T>;
}

export const SHARED_DISK: Disk = { durable: true, lock: withLock };

/** For a throwaway project: its locks order only the callers of one Runtime. */
export function scratchDisk(): Disk {
  const queues = new Map<string, ReturnType<typeof serialQueue>>();
  return {
    durable: false,
    lock: (path, work) => {
      const queue = queues.get(path) ?? serialQueue();
      queues.set(path, queue);
      return queue(work);
    },
  };
}
