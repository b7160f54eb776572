import type { RunHandle } from '../runtime/run-handle.js';
import type { Tracker } from '../runtime/tracker/types.js';

/** Makes the tracker of a run that has a ticket. Its code is loaded only then. */
export async function ticketTracker(handle: RunHandle): Promise<Tracker> {
  return new (await import('./tracker.js')).GitHubTracker(handle);
}
