import { join } from 'node:path';
import { replaceFile } from '../base/fs/files.js';
import { sha256 } from '../base/hash.js';
import { tryParseJson } from '../base/json.js';
import type { Project } from '../checkout/project.js';
import type { RunState } from '../engine/state.js';
import { FileRunStore } from '../store/file/file-store.js';
import { BLOBS, LEASES, MACHINE_BLOBS } from '../store/layout.js';
import { PostgresRunStore } from '../store/postgres/postgres-store.js';
import type { Lease, RunStore } from '../store/run-store.js';

/** Where one run's things are: its part of the store, and its folders on this machine. Only `runtime` uses it. */
export class RunStorage {
  /** The run's own folder on this machine. With the memory store, it is made only once something needs it. */
  readonly dir: string;
  /** Holds what describes this machine's files. It is the run's store, unless that is shared. */
  readonly machine: RunStore;
  /** The leases that this process holds on the run. */
  held: Lease[] = [];

  constructor(
    readonly id: string,
    readonly store: RunStore,
    /** It is replaced when the run's worktree appears or goes. */
    public project: Project,
  ) {
    this.dir = join(project.runsDir, id);
    this.machine = store instanceof PostgresRunStore ? new FileRunStore(project.runsDir, project.durability) : store;
  }

  /** The supervisor's lease, if this process has it. No write lands once that is lost. */
  get leases(): Lease[] {
    return this.held.filter(({ name }) => name === LEASES.supervisor);
  }

  /** The path of one of `LOCAL_FILES`. */
  localPath(name: string): string {
    return `${this.dir}/${name}`;
  }

  async exists(): Promise<boolean> {
    return (await this.store.version(this.id)) !== undefined;
  }

  get(name: string): Promise<Buffer | undefined> {
    return (MACHINE_BLOBS.includes(name) ? this.machine : this.store).getBlob(this.id, name);
  }

  put(name: string, data: string | Buffer, options?: { sync: boolean }): Promise<void> {
    if (MACHINE_BLOBS.includes(name)) return this.machine.putBlob(this.id, name, data, options);
    return this.store.putBlob(this.id, name, data, { ...options, leases: this.leases });
  }

  delete(name: string): Promise<void> {
    if (MACHINE_BLOBS.includes(name)) return this.machine.deleteBlob(this.id, name);
    return this.store.deleteBlob(this.id, name, { leases: this.leases });
  }

  appendLog(name: string, record: object): Promise<void> {
    return this.store.appendLog(this.id, name, record, { leases: this.leases });
  }

  /** Does `work` under a lease, and then releases it. */
  async holding<T>(lease: Lease, work: () => Promise<T>): Promise<T> {
    this.held = [...this.held, lease];
    try {
      return await work();
    } finally {
      this.held = this.held.filter((one) => one !== lease);
      await lease.release();
    }
  }

  /** Whether this is another clone's copy of a run that has no worktree. Such a copy is only for review. */
  isReviewCopy({ worktree }: RunState): boolean {
    return !worktree && (this.project.hasLostWorktree || this.project.root !== this.project.home);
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
