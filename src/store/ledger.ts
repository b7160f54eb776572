import type { Entry } from '../engine/entries.js';
import { type ChainEnd, chainEntries, EMPTY_CHAIN, formatHead, verifyChain } from './hash-chain.js';
import type { AppendOptions, RunStore } from './run-store.js';

/** One run's ledger as entries, on top of any store. Whatever it reads has been checked against the hash chain. */
export class Ledger {
  private end = EMPTY_CHAIN;
  private version?: string;

  constructor(
    private readonly store: RunStore,
    private readonly run: string,
  ) {}

  /** Hands `visit` the entries after `since`, one command's at a time. Resolves to false if there is no such run. */
  async read(since: number, visit: (entries: Entry[]) => void): Promise<boolean> {
    let visited = since;
    const visitNew = (entries: Entry[]): void => {
      const seq = entries.at(-1)?.seq ?? 0;
      if (seq <= visited) return;
      visit(entries);
      visited = seq;
    };
    for (;;) {
      const [seen, seenVersion] = [this.end, this.version];
      const version = await this.store.version(this.run);
      if (version === undefined) return false;
      if (version === seenVersion && visited >= seen.seq) return true;
      try {
        this.advance(verifyChain(await this.store.read(this.run), seen, visitNew), version);
        return true;
      } catch (error) {
        // A reader takes no lock, so a write that was under way can look like damage.
        if ((await this.store.version(this.run)) === version) throw error;
      }
    }
  }

  /** Resolves to false, with nothing written, if the entries do not follow the last ones, or the ledger must be read again. */
  async append(entries: Entry[], options?: AppendOptions): Promise<boolean> {
    const { end: previous, version: expectedVersion } = this;
    if (entries[0]?.seq !== previous.seq + 1) return false;
    const { text, end } = chainEntries(entries, previous);
    const version = await this.store.append(this.run, {
      expectedVersion,
      offset: previous.bytes,
      text,
      head: end,
      ...options,
    });
    if (version !== undefined) this.advance(end, version);
    return version !== undefined;
  }

  /** The text of the lines that have been read, and of their head. */
  async export(): Promise<{ head: string; ledger: string }> {
    const { end } = this;
    const lines = Array.from((await this.store.read(this.run)).lines, (line) => `${line}\n`);
    return { head: formatHead(end), ledger: lines.slice(0, end.seq).join('') };
  }

  /** Callers in one process may finish out of order, and the newest must win. */
  private advance(end: ChainEnd, version: string): void {
    if (end.seq >= this.end.seq) [this.end, this.version] = [end, version];
  }
}
