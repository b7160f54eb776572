import { renameSync, rmSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { systemCode } from '../../base/errors.js';
import { entryAt, ifPresent, makeFolder, readIfPresent, syncFolder, writeFile } from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import { ownIdentity } from '../../base/process/identity.js';
import type { Project } from '../../checkout/project.js';

/** Of `transcripts/`, which agents write and the review page reads. Each `session` line gives it. */
export const TRANSCRIPT_FORMAT = 1;

/** What a run keeps beside its ledger: stored copies, archives, and bookkeeping that can be rebuilt. */
export class RunFolder {
  readonly dir: string;

  constructor(
    /** The journal moves it to the run's worktree, once it knows of one. */
    public project: Project,
    id: string,
  ) {
    this.dir = join(project.runsDir, id);
  }

  path(name: string): string {
    return `${this.dir}/${name}`;
  }

  locked<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    return this.project.disk.lock(this.path(`${name}.lock`), work);
  }

  archived(seq: number, path: string): string {
    return this.path(`archive/${seq}/${path}`);
  }

  /** The bytes stored under their hash, if they are still those bytes. */
  stored(hash: string): Buffer | undefined {
    const bytes = readIfPresent(this.path(`copies/${hash}`));
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  store(hash: string, bytes: Buffer): void {
    const path = this.path(`copies/${hash}`);
    if (entryAt(path) && this.stored(hash)) return;
    this.replace(path, bytes);
    if (this.project.disk.durable) syncFolder(dirname(path));
  }

  /**
   * Puts `data` at `path` in one step, keeping the mode of a file that is there. The draft is written here, so that a
   * kill leaves nothing among the artifacts.
   */
  replace(path: string, data: string | Uint8Array): void {
    const { durable, memory } = this.project.disk;
    memory?.artifacts.delete(path);
    const present = entryAt(path);
    if (!present) makeFolder(dirname(path));
    const options = { flags: 'w', sync: durable, mode: present?.isFile() ? present.mode : undefined };
    if (!durable) {
      // Stamping only lengthens a file, and writing over one costs much less than making it anew.
      const isCovered = memory && present?.isFile() && present.size <= Buffer.byteLength(data);
      if (present && !isCovered) unlinkSync(path);
      writeFile(path, data, isCovered ? { ...options, flags: 'r+' } : options);
      return;
    }
    const through = (draft: string): void => {
      try {
        writeFile(draft, data, options);
        renameSync(draft, path);
      } catch (error) {
        ifPresent(() => rmSync(draft));
        throw error;
      }
    };
    try {
      through(this.path(`draft-${ownIdentity()}`));
    } catch (error) {
      if (systemCode(error) !== 'EXDEV') throw error;
      // A rename cannot cross file systems.
      through(`${path}.runthrough-draft`);
    }
  }
}
