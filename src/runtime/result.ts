import type { Entry } from '../engine/entries.js';

/** What came of a command. A refused one has no entries. */
export interface Result {
  outcome: 'accepted' | 'blocked' | 'refused';
  reasons: string[];
  entries: Entry[];
  /** Set on a refusal of the command's own form, such as a name that the workflow does not have. */
  misuse?: true;
  /** From `advance`: why the tracker's comments could not be read. */
  unread?: string;
}

export function accepted(entries: Entry[] = []): Result {
  return { outcome: 'accepted', reasons: [], entries };
}

export function refused(reason: string, misuse?: true): Result {
  return { outcome: 'refused', reasons: [reason], entries: [], misuse };
}

/** So that each exit or status for bad usage has an `error` in its JSON. */
export function errorOf({ misuse, reasons }: Result): { code: 'usage'; message: string } | undefined {
  return misuse && { code: 'usage', message: reasons.join('\n') };
}
