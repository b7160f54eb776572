import { RunthroughError } from '../base/errors.js';
import { makeFolder } from '../base/fs/files.js';
import type { Run } from '../engine/commands.js';
import { LEASES } from '../store/layout.js';
import { type Lease, LeaseLost, type RunStore } from '../store/run-store.js';
import type { RunStorage } from './run-storage.js';
import type { SharedFiles } from './sharing/shared-files.js';

/** Why a run with no worktree cannot be worked on in this clone. */
export const onlyAtHome = ({ state }: Run): string =>
  `${state.id} has no worktree, so its work is done in the clone where it began. Here it can only be reviewed.`;

async function acquire(store: RunStore, id: string): Promise<Lease> {
  const lease = await store.acquire(id, LEASES.supervisor);
  if (!('holder' in lease)) return lease;
  const remedy = 'Let it finish, or end it.';
  throw new RunthroughError('busy', `Process ${lease.holder} is already running ${id}. ${remedy}`);
}

/** Does `work` under the supervisor's lease. `work` must stop once its signal is aborted, which means that the lease is lost. */
export async function superviseRun<T>(
  handle: { storage: RunStorage; latest: Run },
  files: SharedFiles | undefined,
  work: (lost?: AbortSignal) => Promise<T>,
): Promise<T> {
  const { storage } = handle;
  const { id, store, machine, dir } = storage;
  if (storage.isReviewCopy(handle.latest.state) && files) throw new RunthroughError('usage', onlyAtHome(handle.latest));
  const lease = await acquire(store, id);
  if (!files) return storage.holding(lease, () => work(lease.lost));
  return storage.holding(lease, async () => {
    // An earlier supervisor on this machine may have lost its lease, and still have an agent in the same files.
    makeFolder(dir);
    const local = await acquire(machine, id);
    try {
      await files.beginSupervision(handle.latest, lease);
      const result = await work(lease.lost);
      if (lease.lost?.aborted) throw new LeaseLost(id);
      await files.endSupervision(handle.latest, lease);
      return result;
    } finally {
      await local.release();
    }
  });
}
