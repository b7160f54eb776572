import { constants, fstatSync, type Stats, writeFileSync } from 'node:fs';
import { RunthroughError } from '../base/errors.js';
import { entryAt, ifPresent, readShort, withFile, writeFile } from '../base/fs/files.js';
import { type Masker, maskerFor } from '../base/text/secrets.js';
import type { Run } from '../engine/commands.js';
import { type Entry, isTransition } from '../engine/entries.js';
import { apply } from '../engine/evolve.js';
import { copyState, emptyState } from '../engine/state.js';
import type { RunFolder } from '../store/file/run-folder.js';
import type { LedgerStore } from '../store/run-store.js';
import { artifactsDirOf, EXECUTION_LOG, type Workflow } from '../workflow/workflow.js';
import { ArtifactUpdater } from './files/artifact-updater.js';
import { commitApprovals, lostWorktree } from './files/worktree.js';
import { maskerOf } from './guard/project-access.js';
import { LOG_HEADER, logRows } from './views/execution-log.js';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_WRONLY } = constants;

/** The last command that has a bearing on files: its entries, its last seq, and that of the one before it. */
interface Work {
  entries: Entry[];
  seq: number;
  after: number;
}

interface Known extends Run {
  work: Work;
}

function workAfter(work: Work, entries: Entry[]): Work {
  const bearsOnFiles = entries.some((entry) => isTransition(entry) || entry.event === 'artifact.restored');
  return bearsOnFiles ? { entries, seq: entries.at(-1)?.seq ?? 0, after: work.seq } : work;
}

const NO_WORK: Work = { entries: [], seq: 0, after: 0 };

/** One run's ledger as a state, with the files that follow from it kept in step. */
export class RunCache {
  private known?: Known;
  /** The content of the file `settled`, as it was last seen. */
  private settled = '';
  private envMasker?: Masker;

  constructor(
    private readonly id: string,
    private readonly store: LedgerStore,
    readonly folder: RunFolder,
  ) {}

  /** The run as it was last read or appended to. */
  get latest(): Known {
    if (!this.known) throw new Error('The ledger has not been read.');
    return this.known;
  }

  async read(): Promise<Known> {
    const before = this.known;
    let { workflow, state = emptyState(), work = NO_WORK }: Partial<Known> = before ?? {};
    const found = await this.store.read(this.id, state.seq, (entries) => {
      if (state === before?.state) state = copyState(state);
      for (const entry of entries) {
        if (entry.event === 'run.started') workflow = entry.workflow;
        apply(state, entry);
      }
      work = workAfter(work, entries);
    });
    if (!found || !workflow) throw await this.noSuchRun();
    if (state.id !== this.id) {
      const message = `The folder of the run ${this.id} holds the ledger of ${state.id}.`;
      throw new RunthroughError('damaged', `${message} Give the folder that name again.`);
    }
    return this.remember({ workflow, state, work });
  }

  private async entries(visit: (entries: Entry[]) => void, since = 0): Promise<void> {
    if (!(await this.store.read(this.id, since, visit))) throw await this.noSuchRun();
  }

  async since(seq: number): Promise<Entry[]> {
    const later: Entry[] = [];
    await this.entries((entries) => later.push(...entries.filter((entry) => entry.seq > seq)), seq);
    return later;
  }

  /** False if another command got there first. */
  async append(workflow: Workflow, entries: Entry[], state: Run['state']): Promise<boolean> {
    const work = workAfter(this.known?.work ?? NO_WORK, entries);
    const landed = await this.store.append(this.id, state.seq - entries.length, entries);
    if (landed) this.remember({ workflow, state, work });
    return landed;
  }

  /**
   * The run, once its files are as its ledger says. No command is decided before that, so only the last one's work can
   * be owed. The file `settled` names the last entry whose work is done, and the execution log's size and time then.
   */
  async reconcile(known: Known): Promise<Run> {
    const { project } = this.folder;
    const { worktree } = known.state;
    if (worktree && project.root === project.home) throw await lostWorktree(project, this.id);
    const dir = artifactsDirOf(known.workflow, this.id);
    const logAsItIs = (): Stats | undefined => entryAt(`${project.root}/${dir}/${EXECUTION_LOG}`);
    if ((this.settled || this.readSettled()) === markOf(known.work.seq, logAsItIs())) return known;

    return this.folder.locked('settled', async () => {
      const present = await this.read();
      const { entries, seq, after } = present.work;
      const [settled, stats] = [project.disk.memory ? this.settled : this.readSettled(), logAsItIs()];
      if (settled === markOf(seq, stats)) return present;
      if (!settled.startsWith(`${seq} `)) new ArtifactUpdater(present, this.folder).apply(entries);
      const log = `${project.folder(dir)}/${EXECUTION_LOG}`;
      const mark = markOf(
        seq,
        settled === markOf(after, stats)
          ? appendRows(log, logRows(present.workflow, entries, this.mask))
          : await this.rewrite(log, present),
      );
      if (worktree && !settled.startsWith(`${seq} `)) await commitApprovals(this.folder, present, entries);
      writeFile(this.folder.path('settled'), mark, { flags: O_WRONLY | O_CREAT | O_NOFOLLOW, sync: false });
      this.settled = mark;
      return present;
    });
  }

  /** Callers in one process may finish out of order, and the newest state must win. */
  private remember(known: Known): Known {
    if (!this.known && known.state.worktree) {
      this.folder.project = this.folder.project.inWorktree(known.state.worktree) ?? this.folder.project;
    }
    if (!this.known || known.state.seq > this.known.state.seq) this.known = known;
    return this.known;
  }

  private async rewrite(log: string, { workflow, state, work }: Known): Promise<Stats | undefined> {
    let text = LOG_HEADER;
    // The task may quote a secret, and a person who takes one out of the log must not get it back.
    const mask = await maskerOf(this.folder);
    if (work.after === 0) text += logRows(workflow, work.entries, mask);
    else {
      await this.entries((entries) => {
        text += logRows(
          workflow,
          entries.filter(({ seq }) => seq <= state.seq),
          mask,
        );
      });
    }
    this.folder.replace(log, text);
    return entryAt(log);
  }

  private get mask(): Masker {
    this.envMasker ??= maskerFor(this.folder.project.env);
    return this.envMasker;
  }

  private readSettled(): string {
    this.settled = ifPresent(() => readShort(this.folder.path('settled')))?.toString() ?? '';
    return this.settled;
  }

  private async noSuchRun(): Promise<RunthroughError> {
    const { suggest } = await import('../base/text/suggest.js');
    const remedy = suggest(this.id, await this.store.list(), 'Or begin one with "runthrough start".');
    return new RunthroughError('usage', `There is no run "${this.id}" in this project. ${remedy}`);
  }
}

/** Of a fixed length, so that it is written in place. */
function markOf(seq: number, log: Stats | undefined): string {
  return `${`${seq} ${log?.isFile() ? `${log.size} ${log.mtimeMs}` : 'none'}`.padEnd(63)}\n`;
}

function appendRows(log: string, rows: string): Stats {
  return withFile(log, O_WRONLY | O_APPEND | O_NOFOLLOW, (fd) => {
    writeFileSync(fd, rows);
    return fstatSync(fd);
  });
}
