import { randomUUID } from 'node:crypto';
import {
  closeSync,
  constants,
  fdatasyncSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readSync,
  renameSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import {
  entryAt,
  ifPresent,
  makeFolder,
  readShort,
  removeFolder,
  syncFolder,
  withFile,
  writeFile,
} from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { damagedLedger, formatHead, parseHead } from '../hash-chain.js';
import type { LedgerAppend, RawLedger } from '../run-store.js';

const { O_APPEND, O_NOFOLLOW, O_RDWR, O_WRONLY } = constants;

/**
 * A run's `ledger.jsonl`, and beside it `head.json`, which names its last line.
 *
 * Lines are synced before the head moves, so the head never points past them and need not be synced itself. A head that
 * lags means a crash, and one that leads means damage.
 */
export class LedgerFile {
  private readonly file: string;
  private readonly headFile: string;

  constructor(
    private readonly folder: string,
    private readonly sync: boolean,
  ) {
    this.file = `${folder}/ledger.jsonl`;
    this.headFile = `${folder}/head.json`;
  }

  /** Undefined if the run has no folder. */
  version(): string | undefined {
    const head = this.headText();
    const stats = entryAt(this.file);
    return stats ? versionOf(stats, head) : entryAt(this.folder)?.isDirectory() ? 'missing' : undefined;
  }

  read(): RawLedger {
    const location = displayPath(this.file);
    // The head is read first, because the ledger can only grow afterwards.
    const head = parseHead(this.headText());
    if (!entryAt(this.file)?.isFile()) throw damagedLedger(location, 'the file is missing');
    return { location, head, lines: linesOf(this.file) };
  }

  /** The folder is made under another name and then renamed, so that a run exists whole or not at all. */
  create({ text, head }: LedgerAppend): string | undefined {
    const { folder, sync } = this;
    const draft = new LedgerFile(`${dirname(folder)}/.new-${randomUUID()}`, sync);
    let version: string | undefined;
    try {
      makeFolder(draft.folder);
      writeFile(draft.file, text, { flags: 'w', sync });
      writeFile(draft.headFile, formatHead(head), { flags: 'w', sync });
      if (sync) syncFolder(draft.folder);
      version = draft.version();
      renameSync(draft.folder, folder);
    } catch (error) {
      removeFolder(draft.folder);
      if (entryAt(folder)) return undefined;
      throw error;
    }
    if (sync) syncFolder(dirname(folder));
    return version;
  }

  /** The caller must hold the ledger's lock. */
  append({ expectedVersion, offset, text, head }: LedgerAppend): string | undefined {
    let headText = this.headText();
    const before = entryAt(this.file);
    if (!before || versionOf(before, headText) !== expectedVersion) return undefined;
    const after = withFile(this.file, O_RDWR | O_APPEND | O_NOFOLLOW, (fd) => {
      if (before.size > offset) this.setAside(fd, offset, before.size);
      try {
        writeFileSync(fd, text);
        if (this.sync) fdatasyncSync(fd);
      } catch (error) {
        ftruncateSync(fd, offset);
        throw error;
      }
      return fstatSync(fd);
    });
    try {
      // One small write in place needs no free space, and cannot be left half done.
      writeFile(this.headFile, formatHead(head), { flags: O_WRONLY | O_NOFOLLOW, sync: false });
      headText = formatHead(head);
    } catch {
      // The lines have landed, and the next append moves the head past them.
    }
    return versionOf(after, headText);
  }

  /** Moves what a killed command left half written to a file of its own. */
  private setAside(fd: number, from: number, to: number): void {
    const tail = Buffer.alloc(to - from);
    readSync(fd, tail, 0, tail.length, from);
    const name = `unfinished-${from}-${sha256(tail).slice(0, 8)}.jsonl`;
    writeFile(`${this.folder}/${name}`, tail, { flags: 'w', sync: this.sync });
    ftruncateSync(fd, from);
  }

  private headText(): string {
    return ifPresent(() => readShort(this.headFile))?.toString() ?? '';
  }
}

function versionOf({ ino, size, mtimeMs, ctimeMs }: Stats, head: string): string {
  return `${ino} ${size} ${mtimeMs} ${ctimeMs} ${head}`;
}

/** Reads through one buffer, so that a long ledger takes little memory. */
function* linesOf(file: string): Generator<Buffer> {
  const fd = openSync(file, 'r');
  try {
    let buffer = Buffer.allocUnsafe(2 ** 16);
    for (let held = 0; ; ) {
      if (held === buffer.length) buffer = Buffer.concat([buffer], held * 2);
      const count = readSync(fd, buffer, held, buffer.length - held, null);
      if (count === 0) return;
      const filled = buffer.subarray(0, held + count);
      let from = 0;
      for (let end = filled.indexOf(10, held); end !== -1; end = filled.indexOf(10, from)) {
        yield filled.subarray(from, end);
        from = end + 1;
      }
      held = filled.copy(buffer, 0, from);
    }
  } finally {
    closeSync(fd);
  }
}
