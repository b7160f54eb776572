import { appendFileSync, constants } from 'node:fs';
import { RunthroughError } from '../base/errors.js';
import { entryAt, readIfPresent, writeFile } from '../base/files.js';
import { withLock } from '../base/lock.js';
import type { Run } from '../engine/commands.js';
import type { Entry } from '../engine/entries.js';
import { apply } from '../engine/evolve.js';
import { copyState, emptyState } from '../engine/state.js';
import { artifactsDirOf, EXECUTION_LOG, type Workflow } from '../workflow/workflow.js';
import { LOG_HEADER, logRows } from './execution-log.js';
import { FileWork } from './file-work.js';
import type { LedgerStore } from './ledger-store.js';
import type { RunFolder } from './run-folder.js';

/** A run, and the entries of its last command. */
interface Known extends Run {
  last: Entry[];
}

/** One run's ledger as a state, with the files that follow from it kept in step. */
export class Journal {
  private known?: Known;

  constructor(
    private readonly id: string,
    private readonly store: LedgerStore,
    readonly folder: RunFolder,
  ) {}

  async read(): Promise<Known> {
    const before = this.known;
    let { workflow, state = emptyState(), last = [] }: Partial<Known> = before ?? {};
    const found = await this.store.read(this.id, state.seq, (entries) => {
      if (state === before?.state) state = copyState(state);
      for (const entry of entries) {
        if (entry.event === 'run.started') workflow = entry.workflow;
        apply(state, entry);
      }
      last = entries;
    });
    if (!found || !workflow) throw await this.noSuchRun();
    if (state.id !== this.id) {
      const message = `The folder of the run ${this.id} holds the ledger of ${state.id}.`;
      throw new RunthroughError('damaged', `${message} Give the folder that name again.`);
    }
    this.known = { workflow, state, last };
    return this.known;
  }

  async entries(visit: (entries: Entry[]) => void): Promise<void> {
    if (!(await this.store.read(this.id, 0, visit))) throw await this.noSuchRun();
  }

  /** False if another command got there first. */
  async append(workflow: Workflow, entries: Entry[], state: Run['state']): Promise<boolean> {
    const landed = await this.store.append(this.id, state.seq - entries.length, entries);
    if (landed) this.known = { workflow, state, last: entries };
    return landed;
  }

  /**
   * The run, once its files are as its ledger says. No command is decided before that, so only the last one's work can
   * be owed. The file `settled` names the last entry whose work is done, and the execution log's size and time then.
   */
  async settle(run?: Known): Promise<Run> {
    const known = run ?? this.known ?? (await this.read());
    if (this.progress(known).level) return known;
    return withLock(this.folder.path('settled.lock'), async () => {
      const present = await this.read();
      const { seq, log, logIsWhole, level } = this.progress(present);
      if (level) return present;
      const { state, last } = present;
      if (seq !== state.seq) new FileWork(present, this.folder).carryOut(last);
      if (logIsWhole && seq === state.seq - last.length) {
        appendFileSync(log, logRows(last));
      } else {
        this.folder.replace(log, await this.executionLog(present));
      }
      const settled = `${`${state.seq} ${markOf(log)}`.padEnd(63)}\n`;
      const flags = constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW;
      writeFile(this.folder.path('settled'), settled, { flags, sync: false });
      return present;
    });
  }

  async executionLog({ state, last }: Known): Promise<string> {
    if (last.length === state.seq) return LOG_HEADER + logRows(last);
    let text = LOG_HEADER;
    await this.entries((entries) => {
      text += logRows(entries.filter(({ seq }) => seq <= state.seq));
    });
    return text;
  }

  private progress({ workflow, state }: Run): { seq: number; log: string; logIsWhole: boolean; level: boolean } {
    const [written = 0, mark] = readIfPresent(this.folder.path('settled'))?.toString().split(' ', 2) ?? [];
    const seq = Number(written);
    const log = `${this.folder.project.folder(artifactsDirOf(workflow, state.id))}/${EXECUTION_LOG}`;
    const logIsWhole = mark !== undefined && mark === markOf(log);
    return { seq, log, logIsWhole, level: logIsWhole && seq === state.seq };
  }

  private async noSuchRun(): Promise<RunthroughError> {
    const { suggest } = await import('../input/suggest.js');
    const remedy = suggest(this.id, await this.store.list(), 'Or begin one with "runthrough start".');
    return new RunthroughError('usage', `There is no run "${this.id}" in this project. ${remedy}`);
  }
}

function markOf(file: string): string | undefined {
  const stats = entryAt(file);
  return stats?.isFile() ? `${stats.size}@${stats.mtimeMs}` : undefined;
}
