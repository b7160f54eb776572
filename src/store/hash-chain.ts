import { readSync } from 'node:fs';
import { messageOf, newerFormat, RunthroughError } from '../base/errors.js';
import { displayPath } from '../base/fs/paths.js';
import { sha256 } from '../base/hash.js';
import type { Entry } from '../engine/entries.js';
import { UnknownEvent } from '../engine/evolve.js';

export const FORMAT = 1;

/** The last line of a command: its seq, its hash, and the ledger's length up to its end. */
export interface Head {
  seq: number;
  hash: string;
  bytes: number;
}

export const NO_LINES: Head = { seq: 0, hash: '', bytes: 0 };

type Line = Entry & { format?: number; prev: string | null; end?: true };

/** One command's entries as lines that continue the chain from `tip`. */
export function chainEntries(entries: Entry[], tip: Head): { text: string; tip: Head } {
  let { hash } = tip;
  let text = '';
  for (const [index, entry] of entries.entries()) {
    const format = entry.seq === 1 ? `"format":${FORMAT},` : '';
    const end = index === entries.length - 1 ? ',"end":true' : '';
    const line = `{${format}${JSON.stringify(entry).slice(1, -1)},"prev":${hash ? `"${hash}"` : null}${end}}`;
    hash = sha256(line);
    text += `${line}\n`;
  }
  return { text, tip: { seq: tip.seq + entries.length, hash, bytes: tip.bytes + Buffer.byteLength(text) } };
}

export function damage(file: string, what: string): RunthroughError {
  const remedy =
    'Nothing more is appended to it. Put back its folder from a backup, or move that folder away and start a new run.';
  return new RunthroughError('damaged', `The ledger ${displayPath(file)} is damaged: ${what}. ${remedy}`);
}

export interface Scan {
  file: string;
  fd: number;
  /** Lines known to have been written; the chain must pass through each. */
  known: Omit<Head, 'bytes'>[];
  visit(entries: Entry[], seq: number): void;
}

/** Checks the whole chain, and returns the end of the last finished command. Throws if it is damaged, or newer. */
export function scan({ file, fd, known, visit }: Scan): Head {
  let tip = NO_LINES;
  let { seq, hash, bytes } = tip;
  let entries: Entry[] = [];
  let unknown: string | undefined;
  for (const raw of linesOf(fd)) {
    seq += 1;
    const line = parse(raw);
    if (seq === 1 && typeof line?.format === 'number' && line.format > FORMAT)
      throw newerFormat(`The ledger ${displayPath(file)}`, `it has format ${line.format}`);
    if (typeof line?.event !== 'string') throw damage(file, `line ${seq} is not an entry`);
    if (line.seq !== seq) throw damage(file, `line ${seq} is out of place, so lines were removed, added or moved`);
    if ((line.prev ?? '') !== hash) throw damage(file, `line ${Math.max(seq - 1, 1)} or the one after it was changed`);
    hash = sha256(raw);
    bytes += raw.length + 1;
    if (known.some((mark) => mark.seq === seq && mark.hash !== hash)) throw damage(file, `line ${seq} was changed`);
    entries.push(line);
    if (!line.end) continue;
    try {
      if (unknown === undefined) visit(entries, seq);
    } catch (error) {
      // Only if the rest of the chain holds was it a later release that wrote this, and not an editor.
      if (error instanceof UnknownEvent) unknown = error.message;
      else throw damage(file, `the command that ends at line ${seq} makes no sense (${messageOf(error)})`);
    }
    entries = [];
    tip = { seq, hash, bytes };
  }
  const written = Math.max(1, ...known.map((mark) => mark.seq));
  if (tip.seq < written)
    throw damage(file, `its end is missing: it had ${written} lines, and ${tip.seq} are left whole`);
  if (unknown !== undefined) throw newerFormat(`The ledger ${displayPath(file)}`, `it has the event ${unknown}`);
  return tip;
}

function parse(raw: Buffer): Line | undefined {
  try {
    return JSON.parse(raw.toString()) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Each line that has its newline. A line is valid only until the next is asked for. */
function* linesOf(fd: number): Generator<Buffer> {
  let buffer = Buffer.allocUnsafe(2 ** 16);
  for (let held = 0, position = 0; ; ) {
    if (held === buffer.length) buffer = Buffer.concat([buffer], held * 2);
    const count = readSync(fd, buffer, held, buffer.length - held, position);
    if (count === 0) return;
    position += count;
    const filled = buffer.subarray(0, held + count);
    let from = 0;
    for (let end = filled.indexOf(10, held); end !== -1; end = filled.indexOf(10, from)) {
      yield filled.subarray(from, end);
      from = end + 1;
    }
    held = filled.copy(buffer, 0, from);
  }
}
