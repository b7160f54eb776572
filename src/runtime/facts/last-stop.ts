import { tryParseJson } from '../../base/json.js';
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
  return stop ? storage.put(BLOBS.stopped, JSON.stringify({ ...stop, movedAt })) : storage.delete(BLOBS.stopped);
}

/** Why the last supervisor stopped, unless the run has moved since. */
export async function lastStop(storage: RunStorage, state: RunState): Promise<LastStop | undefined> {
  const text = state.status === 'working' ? (await storage.get(BLOBS.stopped))?.toString() : undefined;
  const isSupervised = async (): Promise<boolean> =>
    (await storage.store.holder(storage.id, LEASES.supervisor)) !== undefined;
  return stopIn(text, { ...state, queued: state.queuedAt !== undefined }, isSupervised);
}

/** The same, from the text of the blob. */
export async function stopIn(
  text: string | undefined,
  { movedAt, stopped, queued }: Pick<RunState, 'movedAt' | 'stopped'> & { queued?: boolean },
  isSupervised: () => Promise<boolean>,
): Promise<LastStop | undefined> {
  const { movedAt: at, ...stop } = Object(tryParseJson(text ?? '')) as LastStop & { movedAt?: number };
  // Workers take a queued run up again, unless its ledger says that they have given up.
  if (queued && !(at === movedAt && stop.resumes_at)) return stopped;
  if (at !== movedAt) return undefined;
  if (queued || (stop.reason !== KILLED.reason && !stop.resumes_at)) return stop;
  if (!(await isSupervised())) return KILLED;
  return stop.resumes_at ? stop : undefined;
}
