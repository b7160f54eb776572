import type { Entry } from '../engine/entries.js';

/** Where ledgers are kept. */
export interface LedgerStore {
  list(): Promise<string[]>;
  /**
   * Hands `visit` the entries after `since`, one command's at a time. Resolves to false if there is no such run, and
   * rejects with a `damaged` error if the ledger is not as it was written.
   */
  read(run: string, since: number, visit: (entries: Entry[]) => void): Promise<boolean>;
  /** Lands all the entries or none. Resolves to false, with nothing written, unless the last seq is `expectedSeq`. */
  append(run: string, expectedSeq: number, entries: Entry[]): Promise<boolean>;
}
