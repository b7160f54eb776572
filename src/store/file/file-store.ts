import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import type { Durability } from '../../base/durability.js';
import { messageOf } from '../../base/errors.js';
import {
  appendJsonLine,
  entryAt,
  listFolder,
  makeFolder,
  readIfPresent,
  readJsonLines,
  removeFile,
  replaceFile,
  writeFile,
} from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import { lockHolder, tryLock } from '../../base/process/lock.js';
import { LOGS } from '../layout.js';
import { isRunId } from '../run-id.js';
import {
  type Fenced,
  type Lease,
  LeaseLost,
  type LedgerAppend,
  NO_SPEND,
  type RawLedger,
  type RunStore,
  type Spend,
  sumOfSpend,
} from '../run-store.js';
import { LedgerFile } from './ledger-file.js';

const POLL_MS = { least: 100, most: 5000 };
/** A disk writes this much in one step. */
const SECTOR_BYTES = 512;
/** These folders lie among the runs', and no run can have their names. */
const [DUE, SPEND] = ['.due', '.spend'];

/** Keeps each run in a folder of its own, which several processes can share. */
export class FileRunStore implements RunStore {
  constructor(
    private readonly folder: string,
    private readonly durability: Durability,
  ) {}

  async list(prefix = ''): Promise<string[]> {
    return this.ids().filter((id) => id.startsWith(prefix));
  }

  async version(run: string): Promise<string | undefined> {
    return this.ledger(run).version();
  }

  async read(run: string): Promise<RawLedger> {
    return this.ledger(run).read();
  }

  async append(run: string, append: LedgerAppend): Promise<string | undefined> {
    const ledger = this.ledger(run);
    const write = (): string | undefined => {
      this.require(append);
      return append.expectedVersion === undefined ? ledger.create(append) : ledger.append(append);
    };
    // The mark comes first, so that no kill loses it, and a worker reads it only once the lines have followed.
    const withMark = (): Promise<string | undefined> => this.withDue(() => this.markDue(run).then(write));
    const work = append.isDue ? withMark : write;
    return append.expectedVersion === undefined ? work() : this.durability.lock(this.path(run, 'ledger.lock'), work);
  }

  /** It polls, because file watchers miss writes on network and container mounts. That takes at most a tenth of the time. */
  subscribe(run: string | undefined, listener: () => void): () => void {
    let last = this.fingerprint(run);
    const poll = (): void => {
      const [began, before] = [performance.now(), last];
      last = this.fingerprint(run);
      timer = setTimeout(poll, Math.min(POLL_MS.most, Math.max(POLL_MS.least, 9 * (performance.now() - began))));
      if (last !== before) listener();
    };
    let timer = setTimeout(poll, POLL_MS.least);
    return () => clearTimeout(timer);
  }

  async getBlob(run: string, name: string): Promise<Buffer | undefined> {
    const file = this.path(run, name);
    // Most blobs that are asked for are absent, and a stat costs less than an error.
    return entryAt(file)?.isFile() ? readIfPresent(file) : undefined;
  }

  async putBlob(
    run: string,
    name: string,
    data: string | Buffer,
    { sync = true, leases }: Fenced & { sync?: boolean } = {},
  ): Promise<void> {
    this.require({ leases });
    const [file, size] = [this.path(run, name), Buffer.byteLength(data)];
    // Overwriting is much faster than renaming, and works on a full disk.
    if (!sync && size <= SECTOR_BYTES && entryAt(file)?.size === size)
      writeFile(file, data, { flags: constants.O_WRONLY | constants.O_NOFOLLOW, sync });
    else replaceFile(file, data, { sync: sync && this.durability.sync });
  }

  async deleteBlob(run: string, name: string, options?: Fenced): Promise<void> {
    this.require(options);
    removeFile(this.path(run, name));
  }

  async listBlobs(run: string, folder: string): Promise<string[]> {
    return this.filesIn(run, folder);
  }

  async appendLog(run: string, name: string, record: object, options?: Fenced): Promise<void> {
    this.require(options);
    appendJsonLine(this.path(run, name), record);
  }

  async readLog(run: string, name: string): Promise<unknown[]> {
    return readJsonLines(this.path(run, name));
  }

  async listLogs(run: string, folder: string): Promise<string[]> {
    return this.filesIn(run, folder);
  }

  async acquire(run: string, name: string): Promise<Lease | { holder: string }> {
    const release = tryLock(this.path(run, `${name}.lock`));
    if ('holder' in release) return release;
    try {
      const fence = this.fenceOf(run, name) + 1;
      await this.putBlob(run, `${name}.fence`, String(fence), { sync: false });
      return { run, name, fence, release: async () => release() };
    } catch (error) {
      release();
      throw error;
    }
  }

  async holder(run: string, name: string): Promise<string | undefined> {
    return lockHolder(this.path(run, `${name}.lock`));
  }

  async markDue(run: string, afterMs = 0): Promise<void> {
    replaceFile(`${this.folder}/${DUE}/${Date.now() + afterMs}-${randomUUID()}`, run, { sync: this.durability.sync });
  }

  async takeDue(take: (runs: string[]) => Promise<void>): Promise<void> {
    const folder = `${this.folder}/${DUE}`;
    const marks = (): string[] =>
      listFolder(folder).flatMap(({ name }) => (Number.parseInt(name, 10) <= Date.now() ? `${folder}/${name}` : []));
    if (marks().length === 0) return;
    const files = await this.withDue(marks);
    await take([...new Set(files.flatMap((file) => readIfPresent(file)?.toString() ?? []))]);
    for (const file of files) removeFile(file);
  }

  async addSpend(name: string, spend: Spend): Promise<Spend> {
    const folder = `${this.folder}/${SPEND}`;
    const file = `${folder}/${sha256(name).slice(0, 32)}.json`;
    makeFolder(folder);
    return this.durability.lock(`${folder}/lock`, () => {
      const total = sumOfSpend((tryParseJson(readIfPresent(file)?.toString() ?? '') as Spend) ?? NO_SPEND, spend);
      replaceFile(file, JSON.stringify(total), { sync: false });
      return total;
    });
  }

  private withDue<T>(work: () => T | Promise<T>): Promise<T> {
    makeFolder(`${this.folder}/${DUE}`);
    return this.durability.lock(`${this.folder}/${DUE}/lock`, work);
  }

  private require({ leases = [] }: Fenced = {}): void {
    for (const { run, name, fence } of leases) if (this.fenceOf(run, name) !== fence) throw new LeaseLost(run);
  }

  private fenceOf(run: string, lease: string): number {
    return Number(readIfPresent(this.path(run, `${lease}.fence`))?.toString()) || 0;
  }

  /** A failure counts as a change, so that the subscriber reads and meets the error itself. */
  private fingerprint(run: string | undefined): string {
    try {
      if (run === undefined) return sha256(JSON.stringify(this.ids().map((id) => [id, this.ledger(id).version()])));
      const sizes = this.filesIn(run, LOGS.transcripts).map((name) => entryAt(this.path(run, name))?.size);
      return `${this.ledger(run).version()} ${sizes}`;
    } catch (error) {
      return messageOf(error);
    }
  }

  private ids(): string[] {
    return listFolder(this.folder).flatMap((entry) => (entry.isDirectory() && isRunId(entry.name) ? entry.name : []));
  }

  private filesIn(run: string, folder: string): string[] {
    return listFolder(this.path(run, folder)).flatMap((entry) => (entry.isFile() ? `${folder}/${entry.name}` : []));
  }

  private ledger(run: string): LedgerFile {
    return new LedgerFile(`${this.folder}/${run}`, this.durability.sync);
  }

  private path(run: string, name: string): string {
    return `${this.folder}/${run}/${name}`;
  }
}
