import { appendFileSync } from 'node:fs';
import { makeFolder, readIfPresent, removeFile } from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import { waitForLock } from '../../base/process/lock.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Run } from '../../engine/commands.js';
import type { Worktree } from '../../engine/entries.js';
import type { RunState } from '../../engine/state.js';
import { BLOBS, LEASES, LOCAL_FILES } from '../../store/layout.js';
import type { Lease } from '../../store/run-store.js';
import type { RunStorage } from '../run-storage.js';
import { captureFiles, type NamedObjects, scopeIn } from './capture.js';
import { checkoutOwnerOf, parseCheckpoint, readSynced, standInWorktree, writeSynced } from './checkpoint.js';
import { dropCheckouts } from './drop.js';
import { innerFolderOf, neededCheckouts, overtakenRuns, placeOf, pullFiles, type SyncContext } from './pull.js';

/** How a run's files are saved. */
export interface SaveOptions extends NamedObjects {
  /** Those of the process that saves. */
  leases: Lease[];
  /** Changes the files first, and resolves to the run as it is then. No other machine saves meanwhile. */
  work?(): Promise<Run>;
}

/** Keeps this clone's files of one tree of runs in step with the checkpoint in a shared store. */
export class SharedFiles {
  private isHome = false;
  private readonly queue = serialQueue();

  /** `top` is the storage of the top run, in the main checkout. */
  constructor(private readonly top: RunStorage) {}

  /** Where a run's files are in this clone. One that has no worktree gets a copy, except in the clone where it began. */
  worktreeOf({ worktree }: RunState): Worktree | undefined {
    return worktree ?? (this.isHome ? undefined : standInWorktree(this.top.id, innerFolderOf(this.top.project)));
  }

  /** Notes that a top run begins in this clone. */
  markAsHome({ startedAt }: RunState): void {
    makeFolder(this.top.dir);
    appendFileSync(this.top.localPath(LOCAL_FILES.startedHere), `${startedAt}\n`);
    this.isHome = true;
  }

  /** Brings a run's files up to date, and resolves to whether there was anything to do. */
  async pull(run: Run): Promise<boolean> {
    if (isInStep(await this.load(run))) return false;
    await this.locked(async () => this.catchUp(await this.load(run)));
    return true;
  }

  /** Stores what a run has changed here. */
  save(run: Run, { leases, work, ...named }: SaveOptions): Promise<void> {
    return this.update(run, leases, async (context) => {
      context.run = (await work?.()) ?? run;
      await captureFiles(context, named);
    });
  }

  /** Stores the first files of a child, which may have a new worktree. A start that was killed may have left others. */
  saveNewChild(run: Run, options: SaveOptions): Promise<void> {
    const { id } = run.state;
    const forget = ({ checkpoint, synced }: SyncContext): void => {
      for (const known of [checkpoint.checkouts, synced.checkouts]) delete known[id];
      if (checkoutOwnerOf(run.state) === id) synced.claimed.push(id);
    };
    return this.update(run, options.leases, (context) => captureFiles(context, options), forget);
  }

  /** Makes void the unsaved work of the run's earlier supervisors on other machines. */
  beginSupervision(run: Run, lease: Lease): Promise<void> {
    const [{ id }, { fence }] = [run.state, lease];
    return this.update(run, [lease], async ({ checkpoint, synced }) => {
      checkpoint.folders[id] = { files: {}, reconciled: 0, ...checkpoint.folders[id], fence };
      synced.supervised[id] = { ...scopeIn(run, checkpoint.artifactsDir), fence };
    });
  }

  /** Stores a supervisor's last work. */
  endSupervision(run: Run, lease: Lease): Promise<void> {
    return this.update(run, [lease], async (context) => {
      await captureFiles(context, {});
      delete context.synced.supervised[run.state.id];
    });
  }

  /** Removes the tree's checkouts from this clone, unless they have changes that the store lacks. */
  drop(run: Run, evenAtHome: boolean): Promise<void> {
    return this.locked(async () => {
      const context = await this.load(run);
      if ((context.isHome && !evenAtHome) || !(await dropCheckouts(context))) return;
      for (const name of [LOCAL_FILES.synced, LOCAL_FILES.startedHere]) removeFile(this.top.localPath(name));
    });
  }

  /** Whether `setup` has yet to run on this clone's copy of a run's code. */
  needsSetup({ state }: Run): boolean {
    return readSynced(this.top.dir).needSetup.includes(checkoutOwnerOf(state));
  }

  /** Notes that it has run. */
  markAsSetUp({ state }: Run): Promise<void> {
    return this.locked(async () => {
      const synced = readSynced(this.top.dir);
      writeSynced(this.top.dir, {
        ...synced,
        needSetup: synced.needSetup.filter((id) => id !== checkoutOwnerOf(state)),
      });
    });
  }

  private update(
    run: Run,
    leases: Lease[],
    change: (context: SyncContext) => Promise<void>,
    first?: (context: SyncContext) => void,
  ): Promise<void> {
    const { store, id, dir } = this.top;
    return this.queue(async () => {
      const lease = await waitForLock(`the files of ${id}`, () => store.acquire(id, LEASES.checkpoint));
      const write = async (): Promise<void> => {
        const context = await this.load(run);
        first?.(context);
        await this.catchUp(context);
        await change(context);
        const text = JSON.stringify(context.checkpoint);
        if (sha256(text) !== context.version)
          await store.putBlob(id, BLOBS.checkpoint, text, { leases: [...leases, lease] });
        writeSynced(dir, { ...context.synced, version: versionIfWhole(context, sha256(text)) });
      };
      await this.locked(write).finally(lease.release);
    });
  }

  private async catchUp(context: LoadedContext): Promise<void> {
    if (isInStep(context)) return;
    await pullFiles(context);
    writeSynced(this.top.dir, { ...context.synced, version: versionIfWhole(context, context.version) });
  }

  private async load(run: Run): Promise<LoadedContext> {
    const { top } = this;
    const bytes = await top.get(BLOBS.checkpoint);
    const checkpoint = parseCheckpoint(bytes, run);
    const { startedAt } = checkpoint;
    this.isHome = readIfPresent(top.localPath(LOCAL_FILES.startedHere))?.includes(startedAt) ?? false;
    return {
      run,
      top,
      checkpoint,
      isHome: this.isHome,
      synced: readSynced(top.dir, startedAt),
      version: sha256(bytes ?? ''),
    };
  }

  private locked(work: () => Promise<void>): Promise<void> {
    makeFolder(this.top.dir);
    return this.top.project.durability.lock(this.top.localPath(LOCAL_FILES.syncLock), work);
  }
}

type LoadedContext = SyncContext & { version: string };

function isInStep(context: LoadedContext): boolean {
  const { synced, version } = context;
  const isHere = (owner: string): boolean => owner in synced.checkouts && !placeOf(context, owner).hasLostWorktree;
  return synced.version === version && overtakenRuns(context).length === 0 && neededCheckouts(context).every(isHere);
}

/** A checkout that could not be updated, or that has to be removed, leaves the next pull something to do. */
function versionIfWhole({ checkpoint, synced }: SyncContext, version: string): string | undefined {
  const isSame = ([owner, own]: [string, object]): boolean =>
    JSON.stringify(own) === JSON.stringify(checkpoint.checkouts[owner]);
  return Object.entries(synced.checkouts).every(isSame) ? version : undefined;
}
