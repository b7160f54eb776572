import type { TicketTracker } from '../runtime/tracker/types.js';

/** Its code is loaded only for a run that has a ticket. */
export const ticketTracker: TicketTracker = async (driver) => new (await import('./tracker.js')).GitHubTracker(driver);
