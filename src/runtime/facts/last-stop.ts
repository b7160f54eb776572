import type { RunState } from '../../engine/state.js';
import { BLOBS, LEASES } from '../../store/layout.js';
import type { RunStorage } from '../run-storage.js';

/** Why an agent stopped while its phase still had work. */
export interface LastStop {
  reason: string;
  message: string;
  /** When a usage limit ends, if the program said. */
  resets_at?: string;
  /** When the supervisor, which is asleep, goes on. */
  resumes_at?: string;
}

/** What a supervisor records before each turn. It counts only if that process then ends without recording anything else. */
export const KILLED: LastStop = { reason: 'killed', message: 'The process that ran it was killed.' };

/** Keeps why a supervisor stopped, or forgets it. It is no part of the ledger, since it changes nothing in the run. */
export function recordStop(storage: RunStorage, { movedAt }: RunState, stop?: LastStop): Promise<void> {
  return stop
    ? storage.put(BLOBS.stopped, JSON.stringify({ ...stop, movedAt }))
    : storage.store.deleteBlob(storage.id, BLOBS.stopped);
}

/** Why the last supervisor stopped, unless the run has moved since. */
export async function lastStop(storage: RunStorage, state: RunState): Promise<LastStop | undefined> {
  const stored =
    state.status === 'working' ? await storage.getJson<LastStop & { movedAt: number }>(BLOBS.stopped) : undefined;
  if (stored?.movedAt !== state.movedAt) return undefined;
  const { movedAt: _, ...stop } = stored;
  if (stop.reason !== KILLED.reason && !stop.resumes_at) return stop;
  if (!(await storage.store.holder(storage.id, LEASES.supervisor))) return KILLED;
  return stop.resumes_at ? stop : undefined;
}
