import { constants, fstatSync, type Stats, writeFileSync } from 'node:fs';
import { entryAt, makeFolder, withFile } from '../base/fs/files.js';
import { within } from '../base/fs/paths.js';
import { git } from '../base/process/git.js';
import { maskerFor, type SecretMasker } from '../base/text/secrets.js';
import { gitLayoutOf } from '../checkout/git/layout.js';
import { readRef } from '../checkout/git/refs.js';
import { whyNotOn } from '../checkout/git/unfinished.js';
import type { Project } from '../checkout/project.js';
import type { Run } from '../engine/commands.js';
import type { Entry } from '../engine/entries.js';
import { isOpen } from '../engine/state.js';
import { BLOBS, LOCAL_FILES } from '../store/layout.js';
import { artifactsDirOf, EXECUTION_LOG } from '../workflow/workflow.js';
import { ArtifactUpdater } from './artifact-updater.js';
import { commitFor, commitWorktree } from './files/commits.js';
import { lostWorktree } from './files/worktree.js';
import { maskerOf } from './guard/project-access.js';
import type { CachedRun, RunCache } from './run-cache.js';
import type { RunStorage } from './run-storage.js';
import { LOG_HEADER, logRows } from './views/execution-log.js';

/** In a marker: the log was left as it was, and lacks some rows. */
const BEHIND = '-';
const { O_APPEND, O_NOFOLLOW, O_WRONLY } = constants;

/**
 * Brings the files on disk up to date with a run's ledger: stamps, archives, merges, the execution log and the worktree's
 * commits. No command is decided before that is done, so only the last command's work can be unfinished.
 */
export class Reconciler {
  /** The stored marker, as it was last seen. */
  private marker?: string;
  private envMasker?: SecretMasker;

  constructor(
    private readonly storage: RunStorage,
    private readonly cache: RunCache,
    /** With a shared store: does the work while no other machine does, and then saves the files. */
    private readonly andSave: (run: Run, work: () => Promise<Run>) => Promise<Run>,
  ) {}

  /** Whether the last command was cut short, or is still at work on its files. */
  async isPending({ fileCommand }: CachedRun): Promise<boolean> {
    return !(await this.readMarker()).startsWith(`${fileCommand.seq} `);
  }

  /** Resolves to the latest run, once the files are as its ledger says. */
  async reconcile(cached: CachedRun): Promise<Run> {
    const { storage } = this;
    const { project, id } = storage;
    const { worktree, parent } = cached.state;
    if (project.hasLostWorktree) throw await lostWorktree(project, id);
    const dir = artifactsDirOf(cached.workflow, id);
    // A child has no log, and commits nothing: its parent does both.
    const statLog = (): Stats | undefined => (parent ? undefined : entryAt(`${project.root}/${dir}/${EXECUTION_LOG}`));
    const known = this.marker ?? (await this.readMarker());
    if (known.replace(BEHIND, ' ') === markerOf(cached.fileCommand.seq, statLog())) return cached;

    const update = async (): Promise<Run> => {
      const run = await this.cache.read();
      const { entries, seq, previousSeq } = run.fileCommand;
      const [isPending, before] = [await this.isPending(run), statLog()];
      if (this.marker === markerOf(seq, before)) return run;
      const isLogIntact = this.marker === markerOf(previousSeq, before);
      if (isPending) await new ArtifactUpdater(run, storage).apply(entries);
      if (isPending) await this.applyMerges(entries);
      if (parent) return this.mark(run, markerOf(seq, undefined));
      const log = `${project.folder(dir)}/${EXECUTION_LOG}`;
      const commit = isPending && worktree ? commitFor(run, entries) : undefined;
      const isDue = isPending && (commit !== undefined || !isOpen(run.state.status));
      const isHeld =
        !(isPending && previousSeq === 0) &&
        run.state.base !== undefined &&
        !storage.isReviewCopy(run.state) &&
        (await wouldObstructGit(project, log, run.state.branch));
      const write = async (): Promise<Stats | undefined> =>
        isLogIntact && !isHeld ? this.appendToLog(log, run) : this.rewriteLog(log, run);
      const marker = markerOf(seq, isHeld && !isDue ? statLog() : await write(), isHeld && !isDue);
      if (commit) await commitWorktree(project, run, commit);
      return this.mark(run, marker);
    };
    if (storage.machine !== storage.store) makeFolder(storage.dir);
    const work = (): Promise<Run> => project.durability.lock(storage.localPath(LOCAL_FILES.reconcileLock), update);
    return storage.machine !== storage.store && (await this.isPending(cached)) ? this.andSave(cached, work) : work();
  }

  private async mark(run: Run, marker: string): Promise<Run> {
    await this.storage.put(BLOBS.reconciled, marker, { sync: false });
    this.marker = marker;
    return run;
  }

  private async applyMerges(entries: Entry[]): Promise<void> {
    const { storage } = this;
    for (const entry of entries) {
      const merge = entry.event === 'run.base_moved' ? entry.merge : 'update' in entry && entry.update;
      if (!merge) continue;
      const { mergeInto } = await import('./files/merge-into.js');
      await mergeInto(storage.project, merge, 'to' in entry ? entry.to : '', (path) =>
        storage.localPath(LOCAL_FILES.archived(entry.seq, path)),
      );
    }
  }

  private appendToLog(log: string, { workflow, fileCommand }: CachedRun): Stats {
    const mask = this.envMasker ?? maskerFor(this.storage.project.env);
    this.envMasker = mask;
    return withFile(log, O_WRONLY | O_APPEND | O_NOFOLLOW, (fd) => {
      writeFileSync(fd, logRows(workflow, fileCommand.entries, mask));
      return fstatSync(fd);
    });
  }

  private async rewriteLog(log: string, { workflow, state, fileCommand }: CachedRun): Promise<Stats | undefined> {
    // The task may quote a secret from a .env file, and a person who takes one out of the log must not get it back.
    const mask = await maskerOf(this.storage.project);
    let text = LOG_HEADER;
    const addRows = (entries: Entry[]): void => {
      if ((entries[0]?.seq ?? 0) <= state.seq) text += logRows(workflow, entries, mask);
    };
    if (fileCommand.previousSeq === 0) addRows(fileCommand.entries);
    else await this.cache.ledger.read(0, addRows);
    this.storage.writeFile(log, text);
    return entryAt(log);
  }

  private async readMarker(): Promise<string> {
    this.marker = (await this.storage.get(BLOBS.reconciled))?.toString() ?? '';
    return this.marker;
  }
}

/** The last entry whose work is done, and the log's size and time then. Its length is fixed, so it is overwritten in place. */
function markerOf(seq: number, log: Stats | undefined, isBehind = false): string {
  return `${`${seq} ${log?.isFile() ? `${log.size} ${log.mtimeMs}` : 'none'}`.padEnd(62)}${isBehind ? BEHIND : ' '}\n`;
}

/** A change to a log that is tracked would stop a rebase, and a new copy of one that is stashed or on another branch would keep git from bringing it back. */
async function wouldObstructGit({ root, env }: Project, log: string, branch?: string): Promise<boolean> {
  const layout = gitLayoutOf(root, env);
  if (!layout || within(layout.top, log) === undefined) return false;
  if (whyNotOn(layout, branch) || (!entryAt(log) && readRef(layout, 'refs/stash'))) return true;
  return (await git(root, ['--literal-pathspecs', 'ls-files', '--', log], env)) !== '';
}
