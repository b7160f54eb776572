import { RunthroughError } from '../base/errors.js';
import { isFolder } from '../base/fs/files.js';
import type { Run } from '../engine/commands.js';
import { type Entry, isTransition, pinnedBy, type Worktree } from '../engine/entries.js';
import { apply } from '../engine/evolve.js';
import { copyState, emptyState, type RunState } from '../engine/state.js';
import { Ledger } from '../store/ledger.js';
import { isUnder } from '../store/run-id.js';
import { rowOf } from '../store/run-row.js';
import type { RunStorage } from './run-storage.js';

/** The last command that affects files on disk. */
interface FileCommand {
  entries: Entry[];
  /** Of its last entry. */
  seq: number;
  /** The same, of the one before it. */
  previousSeq: number;
}

/** A run as the cache holds it. */
export interface CachedRun extends Run {
  fileCommand: FileCommand;
}

const NO_COMMAND: FileCommand = { entries: [], seq: 0, previousSeq: 0 };

function fileCommandAfter(last: FileCommand, entries: Entry[]): FileCommand {
  const affectsFiles = entries.some((entry) => isTransition(entry) || entry.event === 'artifact.restored');
  return affectsFiles ? { entries, seq: entries.at(-1)?.seq ?? 0, previousSeq: last.seq } : last;
}

/** One run's state, folded from its ledger and kept up to date with it. Reading writes nothing. */
export class RunCache {
  readonly ledger: Ledger;
  private cached?: CachedRun;
  /** The worktree that the project was last placed in. */
  private placedIn?: string;

  constructor(
    private readonly storage: RunStorage,
    /** Where a run's files are in this clone, if not in the main checkout. */
    private readonly worktreeOf: (state: RunState) => Worktree | undefined,
  ) {
    this.ledger = new Ledger(storage.store, storage.id);
  }

  /** The run as it was last read or appended to. */
  get latest(): CachedRun {
    if (!this.cached) throw new Error('The ledger has not been read.');
    return this.cached;
  }

  async read(): Promise<CachedRun> {
    const { cached, storage } = this;
    let { workflow, state = emptyState(), fileCommand = NO_COMMAND }: Partial<CachedRun> = cached ?? {};
    const exists = await this.ledger.read(state.seq, (entries) => {
      if (state === cached?.state) state = copyState(state);
      for (const entry of entries) {
        workflow = pinnedBy(entry) ?? workflow;
        apply(state, entry);
      }
      fileCommand = fileCommandAfter(fileCommand, entries);
    });
    if (!exists || !workflow) throw await this.noSuchRun();
    if (state.id !== storage.id) {
      const message = `The folder of the run ${storage.id} holds the ledger of ${state.id}.`;
      throw new RunthroughError('damaged', `${message} Give the folder that name again.`);
    }
    return this.remember({ workflow, state, fileCommand });
  }

  async entriesSince(seq: number): Promise<Entry[]> {
    const later: Entry[] = [];
    const exists = await this.ledger.read(seq, (entries) => later.push(...entries.filter((entry) => entry.seq > seq)));
    if (!exists) throw await this.noSuchRun();
    return later;
  }

  /** `run` is the run after these entries. Resolves to false if the ledger has changed since it was read. */
  async append(run: Run, entries: Entry[], isDue: boolean): Promise<boolean> {
    const fileCommand = fileCommandAfter(this.cached?.fileCommand ?? NO_COMMAND, entries);
    const { leases, machine, store } = this.storage;
    const landed = await this.ledger.append(entries, {
      leases,
      isDue,
      row: machine === store ? undefined : rowOf(run),
    });
    if (landed) this.remember({ ...run, fileCommand });
    return landed;
  }

  /** Callers in one process may finish out of order, and the newest state must win. */
  private remember(run: CachedRun): CachedRun {
    if (!this.cached || run.state.seq > this.cached.state.seq) this.cached = run;
    this.place(this.cached);
    return this.cached;
  }

  /** A person may remove the worktree, or add it again, while this process runs. A child leaves its own once it is merged. */
  place({ state }: Run): void {
    const [{ storage }, worktree] = [this, this.worktreeOf(state)];
    const { root, home } = storage.project;
    if (worktree?.path !== this.placedIn || (worktree && (root === home || !isFolder(root))))
      storage.project = storage.project.inWorktree(worktree);
    this.placedIn = worktree?.path;
  }

  private async noSuchRun(): Promise<RunthroughError> {
    const { id, store } = this.storage;
    const { suggest } = await import('../base/text/suggest.js');
    const ids = await store.list(this.storage.machine === store ? '' : id.slice(0, 2));
    const parent = ids.findLast((other) => isUnder(other, id));
    const otherwise = parent
      ? `A child starts only in its turn: see "runthrough status ${parent}".`
      : 'Or begin one with "runthrough start".';
    const remedy = parent ? otherwise : suggest(id, ids, otherwise);
    return new RunthroughError('usage', `There is no run "${id}" in this project. ${remedy}`);
  }
}
