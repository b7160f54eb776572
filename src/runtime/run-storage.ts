import { join } from 'node:path';
import { replaceFile } from '../base/fs/files.js';
import { sha256 } from '../base/hash.js';
import { tryParseJson } from '../base/json.js';
import type { Project } from '../checkout/project.js';
import { BLOBS } from '../store/layout.js';
import type { RunStore } from '../store/run-store.js';

/** Where one run's things are: its part of the store, and its folders on this machine. Only `runtime` uses it. */
export class RunStorage {
  /** The run's own folder on this machine. With the memory store, it is made only once something needs it. */
  readonly dir: string;

  constructor(
    readonly id: string,
    readonly store: RunStore,
    /** It is replaced when the run's worktree appears or goes. */
    public project: Project,
  ) {
    this.dir = join(project.runsDir, id);
  }

  /** The path of one of `LOCAL_FILES`. */
  localPath(name: string): string {
    return `${this.dir}/${name}`;
  }

  async exists(): Promise<boolean> {
    return (await this.store.version(this.id)) !== undefined;
  }

  get(name: string): Promise<Buffer | undefined> {
    return this.store.getBlob(this.id, name);
  }

  put(name: string, data: string | Buffer, options?: { sync: boolean }): Promise<void> {
    return this.store.putBlob(this.id, name, data, options);
  }

  /** A blob's value. Undefined if it is missing, or is not JSON. */
  async getJson<T>(name: string): Promise<T | undefined> {
    const bytes = await this.get(name);
    return bytes && (tryParseJson(bytes.toString()) as T | undefined);
  }

  /** The bytes stored under their hash, unless they are missing or have been changed. */
  async getCopy(hash: string): Promise<Buffer | undefined> {
    const bytes = await this.get(BLOBS.copy(hash));
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  async putCopy(hash: string, bytes: Buffer): Promise<void> {
    if (!(await this.getCopy(hash))) await this.put(BLOBS.copy(hash), bytes);
  }

  /** Replaces one of the project's files in one step. A kill leaves no draft among them. */
  writeFile(path: string, data: string | Uint8Array): void {
    const { durability, stateDir } = this.project;
    replaceFile(path, data, { sync: durability.sync, draftFolder: stateDir });
  }
}
