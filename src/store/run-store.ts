import { RunthroughError } from '../base/errors.js';
import type { RunRow } from './run-row.js';

/** The last line of a ledger. The store keeps it apart from the lines, so that a lost end can be noticed. */
export interface LedgerHead {
  seq: number;
  hash: string;
}

/** A ledger as it is stored. Nothing about it has been verified. */
export interface RawLedger {
  /** Where it is, for error messages. */
  location: string;
  /** Absent if it is lost. It may lag behind the lines after a crash. */
  head?: LedgerHead;
  /** Each complete line, without its newline. A line is valid only until the next one is read. */
  lines: Iterable<Buffer>;
}

/** What a write can be made to depend on. */
export interface Fenced {
  /** The write rejects with a `busy` error once someone else has acquired one of these. */
  leases?: Lease[];
}

/** What is stored in the same step as a command's lines. */
export interface AppendOptions extends Fenced {
  /** The run after them, for a store that lists runs without reading their ledgers. */
  row?: RunRow;
  /** Whether to mark the run as due for a worker. */
  isDue?: boolean;
}

/** One command's lines, to be added to a ledger. */
export interface LedgerAppend extends AppendOptions {
  /** The version that the writer last read. Absent for a new run. */
  expectedVersion?: string;
  /** The length in bytes of the complete commands in that version. Anything beyond it is left from a crash. */
  offset: number;
  text: string;
  head: LedgerHead;
}

/** The exclusive right to do one kind of work on a run. It renews itself until it is released. */
export interface Lease {
  run: string;
  name: string;
  /** The fencing number, which is higher for each later holder. */
  fence: number;
  /** Aborted once it could not be renewed in time. Absent where a lease lasts as long as its process. */
  lost?: AbortSignal;
  release(): Promise<void>;
}

/** What workers have spent. `cost` is in US dollars. */
export type Spend = Record<'turns' | 'tokens' | 'cost', number>;

/** The spend before the first turn. */
export const NO_SPEND: Spend = { turns: 0, tokens: 0, cost: 0 };

/** The sum of two spends. */
export const sumOfSpend = (a: Spend, b: Spend): Spend => ({
  turns: a.turns + b.turns,
  tokens: a.tokens + b.tokens,
  cost: a.cost + b.cost,
});

/**
 * Everything that a run keeps, apart from the files that agents and gates work on. Blobs and logs have the names in
 * `layout.ts`, and may be written only for a run that exists. `Ledger` adds the hash chain on top.
 */
export interface RunStore {
  /** The ids of all runs that begin with `prefix`, sorted. */
  list(prefix?: string): Promise<string[]>;
  /** A value that changes whenever a run's ledger does. Undefined if there is no such run. */
  version(run: string): Promise<string | undefined>;
  read(run: string): Promise<RawLedger>;
  /** Stores all the lines or none. Resolves to the new version, or to undefined if the ledger has another version by now. */
  append(run: string, append: LedgerAppend): Promise<string | undefined>;
  /** Calls `listener` soon after a run's ledger or transcripts change, or, without `run`, any ledger. Returns the way to stop. */
  subscribe(run: string | undefined, listener: () => void): () => void;

  getBlob(run: string, name: string): Promise<Buffer | undefined>;
  /** Replaces a blob in one step. With `sync: false`, a loss of power may lose it. */
  putBlob(run: string, name: string, data: string | Buffer, options?: Fenced & { sync?: boolean }): Promise<void>;
  deleteBlob(run: string, name: string, options?: Fenced): Promise<void>;
  /** The full names of the blobs in a folder. */
  listBlobs(run: string, folder: string): Promise<string[]>;

  /** Adds a JSON record to a log. Records land in the order of the calls. */
  appendLog(run: string, name: string, record: object, options?: Fenced): Promise<void>;
  /** A log's records, without any that a crash cut short. */
  readLog(run: string, name: string): Promise<unknown[]>;
  /** The full names of the logs in a folder. */
  listLogs(run: string, folder: string): Promise<string[]>;

  /** Takes a lease without waiting. If someone has it, resolves to their process id, with its host if that is another. */
  acquire(run: string, name: string): Promise<Lease | { holder: string }>;
  /** The process id of whoever has a lease now. */
  holder(run: string, name: string): Promise<string | undefined>;

  /** Marks a run as due for a worker, after so many milliseconds. */
  markDue(run: string, afterMs?: number): Promise<void>;
  /** Hands `take` the runs that are due, oldest first. Their marks are removed once it has resolved. */
  takeDue(take: (runs: string[]) => Promise<void>): Promise<void>;
  /** Adds to a named total, and resolves to the new one. */
  addSpend(name: string, spend: Spend): Promise<Spend>;
}

/** The error with which a store rejects a write under a lease that has been lost. */
export class LeaseLost extends RunthroughError {
  constructor(run: string) {
    super('busy', `Another process has taken over the run ${run}, so this one recorded nothing.`);
  }
}

/** Yields at once, and then after each change to a run (or to any run), until `signal` is aborted. */
export async function* changesOf(store: RunStore, run: string | undefined, signal: AbortSignal): AsyncGenerator<void> {
  let hasChanged = true;
  let wake = (): void => {};
  const notify = (): void => {
    hasChanged = true;
    wake();
  };
  const unsubscribe = store.subscribe(run, notify);
  signal.addEventListener('abort', notify);
  try {
    while (!signal.aborted) {
      hasChanged = false;
      yield;
      if (!hasChanged) await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    signal.removeEventListener('abort', notify);
    unsubscribe();
  }
}
