import type { TicketTracker } from '../runtime/tracker/types.js';

/** Its code is loaded only for a run that has a ticket. */
export const ticketTracker: TicketTracker = async (handle) => new (await import('./tracker.js')).GitHubTracker(handle);
