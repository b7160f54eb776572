import { randomUUID } from 'node:crypto';
import {
  constants,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { RunthroughError, systemCode } from '../../base/errors.js';
import {
  entryAt,
  ifPresent,
  listFolder,
  makeFolder,
  readShort,
  syncFolder,
  withFile,
  writeFile,
} from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import type { Entry } from '../../engine/entries.js';
import { chainEntries, damage, type Head, NO_LINES, scan } from '../hash-chain.js';
import { isRunId } from '../run-id.js';
import type { LedgerStore } from '../run-store.js';
import type { Disk } from './durability.js';

const { O_APPEND, O_NOFOLLOW, O_RDWR, O_WRONLY } = constants;

/** A ledger as this process last saw it. `whole` means no unfinished tail, and a head that is up to date. */
interface Seen {
  tip: Head;
  fingerprint: string;
  whole: boolean;
}

/**
 * Keeps each run's `ledger.jsonl`, and beside it `head.json`, which names its last line.
 *
 * Lines are synced before the head moves, so the head never points past them and need not be synced itself: a head that
 * lags is a crash, and one that leads is damage.
 */
export class FileLedger implements LedgerStore {
  private readonly seen = new Map<string, Seen>();

  constructor(
    private readonly folder: string,
    private readonly disk: Disk,
  ) {}

  async list(): Promise<string[]> {
    return listFolder(this.folder).flatMap((entry) => (entry.isDirectory() && isRunId(entry.name) ? [entry.name] : []));
  }

  async read(run: string, since: number, visit: (entries: Entry[]) => void): Promise<boolean> {
    if (this.unchanged(run)?.tip.seq === since) return true;
    if (!entryAt(`${this.folder}/${run}`)?.isDirectory()) return false;
    let visited = since;
    const visitNew = (entries: Entry[], seq: number): void => {
      if (seq <= visited) return;
      visit(entries);
      visited = seq;
    };
    let doubt: unknown;
    try {
      if (this.check(run, visitNew).whole) return true;
    } catch (error) {
      if (!(error instanceof RunthroughError) || error.code === 'newer') throw error;
      doubt = error;
    }
    // Without the lock, a write that is under way looks like a crash or like damage.
    try {
      await this.locked(run, () => this.recover(run, this.check(run, visitNew)));
    } catch (error) {
      // A read-only or full disk stops the mending, not the reading.
      if (systemCode(error) === undefined) throw error;
      if (doubt) throw doubt;
    }
    return true;
  }

  async append(run: string, expectedSeq: number, entries: Entry[]): Promise<boolean> {
    if (expectedSeq === 0) return this.create(run, entries);
    return this.locked(run, () => {
      const seen = this.unchanged(run);
      const trusted = seen && (this.disk.memory || this.readHead(run) === headText(seen.tip));
      const before = (trusted ? seen : this.recover(run, this.check(run))).tip;
      if (before.seq !== expectedSeq) return false;
      const { text, tip } = chainEntries(entries, before);
      const stats = withFile(this.file(run), O_WRONLY | O_APPEND | O_NOFOLLOW, (fd) => {
        try {
          writeFileSync(fd, text);
          if (this.disk.durable) fdatasyncSync(fd);
        } catch (error) {
          ftruncateSync(fd, before.bytes);
          throw error;
        }
        return fstatSync(fd);
      });
      try {
        this.moveHead(run, tip, stats);
      } catch {
        // The entries have landed, and the next read brings the head up to them.
      }
      return true;
    });
  }

  /** The run's folder is made under another name and then renamed, so a run exists whole or not at all. */
  private create(run: string, entries: Entry[]): boolean {
    const draft = `${this.folder}/.new-${randomUUID()}`;
    const { text, tip } = chainEntries(entries, NO_LINES);
    try {
      makeFolder(draft);
      writeFile(`${draft}/ledger.jsonl`, text, { flags: 'w', sync: this.disk.durable });
      writeFile(`${draft}/head.json`, headText(tip), { flags: 'w', sync: this.disk.durable });
      if (this.disk.durable) syncFolder(draft);
      const fingerprint = fingerprintOf(statSync(`${draft}/ledger.jsonl`));
      renameSync(draft, `${this.folder}/${run}`);
      this.seen.set(run, { tip, fingerprint, whole: true });
    } catch (error) {
      rmSync(draft, { recursive: true, force: true });
      if (entryAt(`${this.folder}/${run}`)) return false;
      throw error;
    }
    if (this.disk.durable) syncFolder(this.folder);
    return true;
  }

  private check(run: string, visit: (entries: Entry[], seq: number) => void = () => {}): Seen {
    const file = this.file(run);
    // The head is read first: the ledger can only have grown since.
    const head = parseHead(this.readHead(run));
    if (!entryAt(file)?.isFile()) throw damage(file, 'the file is missing');
    const seen = withFile(file, 'r', (fd): Seen => {
      const stats = fstatSync(fd);
      const known = [head, this.seen.get(run)?.tip].filter((mark) => mark !== undefined);
      const tip = scan({ file, fd, known, visit });
      const whole = tip.seq === head?.seq && tip.bytes === stats.size;
      return { tip, fingerprint: fingerprintOf(stats), whole };
    });
    if (!head) throw damage(file, 'head.json beside it is missing or changed, so its end cannot be trusted');
    this.seen.set(run, seen);
    return seen;
  }

  /** Sets aside what a killed command left unfinished, and brings the head up to date. Needs the lock. */
  private recover(run: string, seen: Seen): Seen {
    if (seen.whole) return seen;
    const { tip } = seen;
    const stats = withFile(this.file(run), O_RDWR | O_NOFOLLOW, (fd) => {
      const tail = Buffer.alloc(fstatSync(fd).size - tip.bytes);
      if (readSync(fd, tail, 0, tail.length, tip.bytes) > 0) {
        const name = `${this.folder}/${run}/unfinished-${tip.seq + 1}-${sha256(tail).slice(0, 8)}.jsonl`;
        writeFile(name, tail, { flags: 'w', sync: this.disk.durable });
        ftruncateSync(fd, tip.bytes);
      }
      if (this.disk.durable) fdatasyncSync(fd);
      return fstatSync(fd);
    });
    return this.moveHead(run, tip, stats);
  }

  /** In place and at a fixed length: one small write, which needs no free space and cannot be left half done. */
  private moveHead(run: string, tip: Head, stats: Stats): Seen {
    writeFile(`${this.folder}/${run}/head.json`, headText(tip), { flags: O_WRONLY | O_NOFOLLOW, sync: false });
    const seen = { tip, fingerprint: fingerprintOf(stats), whole: true };
    this.seen.set(run, seen);
    return seen;
  }

  private unchanged(run: string): Seen | undefined {
    const seen = this.seen.get(run);
    if (seen?.whole && this.disk.memory) return seen;
    const stats = seen?.whole && ifPresent(() => statSync(this.file(run)));
    return stats && fingerprintOf(stats) === seen?.fingerprint ? seen : undefined;
  }

  private readHead(run: string): string {
    return ifPresent(() => readShort(`${this.folder}/${run}/head.json`))?.toString() ?? '';
  }

  private locked<T>(run: string, work: () => T): Promise<T> {
    return this.disk.lock(`${this.folder}/${run}/ledger.lock`, work);
  }

  private file(run: string): string {
    return `${this.folder}/${run}/ledger.jsonl`;
  }
}

function headText({ seq, hash }: Head): string {
  return `${JSON.stringify({ seq, hash }).padEnd(99)}\n`;
}

function parseHead(text: string): Omit<Head, 'bytes'> | undefined {
  const [, seq, hash] = /^\{"seq":([1-9]\d*),"hash":"([0-9a-f]{64})"\}\s*$/.exec(text) ?? [];
  return hash === undefined ? undefined : { seq: Number(seq), hash };
}

function fingerprintOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
}
