import type { RunListing } from '../../runtime/views/listing.js';

/** A run in the inbox. A working one `needs_reviewer` if a violation or a broken lock blocks its gate, or its agent has stopped. */
export type InboxRun = RunListing & { needs_reviewer?: 'blocked' | 'stopped'; for_others?: true };

/** Whether a run cannot go on until a person acts. */
export const waitsForPerson = ({ status, needs_reviewer }: InboxRun): boolean =>
  needs_reviewer !== undefined || status === 'awaiting_review' || status === 'awaiting_input' || status === 'halted';

/** Whether it waits for something that the reader may do. */
export const waitsForMe = (run: InboxRun): boolean => waitsForPerson(run) && !run.for_others;
