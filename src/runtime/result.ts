import type { RefusalCode } from '../engine/commands.js';
import type { Entry } from '../engine/entries.js';

/** What came of a command. A refused one has no entries. */
export interface Result {
  outcome: 'accepted' | 'blocked' | 'refused';
  reasons: string[];
  entries: Entry[];
  /** Why it was refused. */
  code?: RefusalCode;
  /** Set if the code is `invalid_argument`. */
  misuse?: true;
  /** From `advance`: why the tracker's comments could not be read. */
  unread?: string;
  /** Set if that will last until a person does something about it. */
  permanent?: true;
}

/** The result of a command that went through. */
export function accepted(entries: Entry[] = []): Result {
  return { outcome: 'accepted', reasons: [], entries };
}

/** The result of a command that recorded nothing. */
export function refused(code: RefusalCode, reason: string): Result {
  return { outcome: 'refused', reasons: [reason], entries: [], code, misuse: code === 'invalid_argument' || undefined };
}

/** The `error` for the JSON of a result that gets the exit code or HTTP status of bad usage. */
export function errorOf({ misuse, reasons }: Result): { code: 'usage'; message: string } | undefined {
  return misuse && { code: 'usage', message: reasons.join('\n') };
}
