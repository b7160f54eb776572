import { messageOf, newerFormat, RunthroughError } from '../base/errors.js';
import { sha256 } from '../base/hash.js';
import { tryParseJson } from '../base/json.js';
import type { Entry } from '../engine/entries.js';
import { UnknownEvent } from '../engine/evolve.js';
import type { LedgerHead, RawLedger } from './run-store.js';

const FORMAT = 1;

/** The last line of a ledger's last complete command, with the ledger's length up to there. */
export interface ChainEnd extends LedgerHead {
  bytes: number;
}

/** The end of a ledger that has no lines yet. */
export const EMPTY_CHAIN: ChainEnd = { seq: 0, hash: '', bytes: 0 };

type Line = Entry & { format?: number; prev: string | null; end?: true };

/** Turns one command's entries into lines that continue the chain after `previous`. */
export function chainEntries(entries: Entry[], previous: ChainEnd): { text: string; end: ChainEnd } {
  let { hash } = previous;
  let text = '';
  for (const [index, entry] of entries.entries()) {
    const format = entry.seq === 1 ? `"format":${FORMAT},` : '';
    const end = index === entries.length - 1 ? ',"end":true' : '';
    const line = `{${format}${JSON.stringify(entry).slice(1, -1)},"prev":${hash ? `"${hash}"` : null}${end}}`;
    hash = sha256(line);
    text += `${line}\n`;
  }
  return { text, end: { seq: previous.seq + entries.length, hash, bytes: previous.bytes + Buffer.byteLength(text) } };
}

/** A head as `head.json` and attestations hold it. Its length is fixed, so that it can be overwritten in place. */
export function formatHead({ seq, hash }: LedgerHead): string {
  return `${JSON.stringify({ seq, hash }).padEnd(99)}\n`;
}

/** The reverse of `formatHead`. Undefined if the text has been changed. */
export function parseHead(text: string): LedgerHead | undefined {
  const [, seq, hash] = /^\{"seq":([1-9]\d*),"hash":"([0-9a-f]{64})"\}\s*$/.exec(text) ?? [];
  return hash === undefined ? undefined : { seq: Number(seq), hash };
}

/**
 * Checks a whole ledger, and hands `visit` each complete command's entries. The chain must pass through the stored head
 * and through `seen`, the end as it was last read. Throws if the ledger is damaged, or is of a newer release.
 */
export function verifyChain(ledger: RawLedger, seen: LedgerHead, visit: (entries: Entry[]) => void): ChainEnd {
  const { location, head } = ledger;
  const damage = (what: string): RunthroughError => damagedLedger(location, what);
  const known = head ? [head, seen] : [seen];
  let end = EMPTY_CHAIN;
  let { seq, hash, bytes } = end;
  let entries: Entry[] = [];
  let unknown: string | undefined;
  for (const raw of ledger.lines) {
    seq += 1;
    const line = tryParseJson(raw.toString()) as Line | undefined;
    if (seq === 1 && typeof line?.format === 'number' && line.format > FORMAT)
      throw newerFormat(`The ledger ${location}`, `it has format ${line.format}`);
    if (typeof line?.event !== 'string') throw damage(`line ${seq} is not an entry`);
    if (line.seq !== seq) throw damage(`line ${seq} is out of place, so lines were removed, added or moved`);
    if ((line.prev ?? '') !== hash) throw damage(`line ${Math.max(seq - 1, 1)} or the one after it was changed`);
    hash = sha256(raw);
    bytes += raw.length + 1;
    if (known.some((mark) => mark.seq === seq && mark.hash !== hash)) throw damage(`line ${seq} was changed`);
    entries.push(line);
    if (!line.end) continue;
    try {
      if (unknown === undefined) visit(entries);
    } catch (error) {
      // An unknown event means a newer release only if the rest of the chain is intact.
      if (error instanceof UnknownEvent) unknown = error.message;
      else throw damage(`the command that ends at line ${seq} makes no sense (${messageOf(error)})`);
    }
    entries = [];
    end = { seq, hash, bytes };
  }
  const written = Math.max(1, ...known.map((mark) => mark.seq));
  if (end.seq < written) throw damage(`its end is missing: it had ${written} lines, and ${end.seq} are left whole`);
  if (unknown !== undefined) throw newerFormat(`The ledger ${location}`, `it has the event ${unknown}`);
  if (!head) throw damage('head.json beside it is missing or changed, so its end cannot be trusted');
  return end;
}

/** The error for a ledger that is not as it was written. */
export function damagedLedger(location: string, what: string): RunthroughError {
  const remedy =
    'Nothing more is appended to it. Put back its folder from a backup, or move that folder away and start a new run.';
  return new RunthroughError('damaged', `The ledger ${location} is damaged: ${what}. ${remedy}`);
}
