import { RunthroughError, toUserError } from '../base/errors.js';
import { makeFolder } from '../base/fs/files.js';
import { displayPath } from '../base/fs/paths.js';
import type { Project } from '../checkout/project.js';
import type { Command, Run } from '../engine/commands.js';
import { decide, isFromPerson, requiresReviewer } from '../engine/decide.js';
import { type Entry, pinnedBy } from '../engine/entries.js';
import { isOpen } from '../engine/state.js';
import { BLOBS, LEASES } from '../store/layout.js';
import { PostgresRunStore } from '../store/postgres/postgres-store.js';
import { runExists } from '../store/run-id.js';
import { changesOf } from '../store/run-store.js';
import { workflowTree } from '../workflow/children.js';
import { hasPrivatePhases } from '../workflow/privacy.js';
import { artifactsDirOf, lookUp, SETUP_COMMAND } from '../workflow/workflow.js';
import { type Family, hasFamily } from './children/family.js';
import { INHERITED, JUDGING, RETRIED, WITHOUT_FILES, WITHOUT_WORKER } from './commands/kinds.js';
import { whyTooLong } from './commands/text-limit.js';
import { recordCommand } from './facts/command-recording.js';
import { FactLoader, type RuntimeDeps } from './facts/fact-loader.js';
import { type LastStop, lastStop, recordStop } from './facts/last-stop.js';
import { runSetup } from './facts/named-commands.js';
import { snapshotsIn } from './files/snapshot.js';
import { checkAllowCommand } from './guard/allow.js';
import { type AuditedRun, AuditSession } from './guard/audit-session.js';
import { Guard } from './guard/guard.js';
import { agentOrigin, notFromAgent, supervisedOrigin, wasStartedBy } from './guard/process-origin.js';
import { accessOf } from './guard/project-access.js';
import { Reconciler } from './reconciler.js';
import { accepted, type Result, refused } from './result.js';
import { type CachedRun, RunCache } from './run-cache.js';
import type { RunStorage } from './run-storage.js';
import type { NamedObjects } from './sharing/capture.js';
import type { SharedFiles } from './sharing/shared-files.js';
import { onlyAtHome, superviseRun } from './supervise-run.js';
import { deliverOutbox } from './tracker/outbox.js';
import type { Tracker } from './tracker/types.js';

const NOTHING_RECORDED = 'Nothing was recorded, and the run is intact.';

/** A run's trackers: one for any run, and a way to make the one for a run that has a ticket. */
export interface TrackerOptions {
  tracker?: Tracker;
  ticketTracker?(handle: RunHandle): Promise<Tracker>;
}

/** All that a handle gets from its Runtime. `sharedFiles` gives those of a top run, if the store is shared. */
export type HandleDeps = RuntimeDeps & TrackerOptions & { sharedFiles?(top: string): SharedFiles };

/**
 * One run, for the layers above `runtime` that need more than the public `Runtime` gives. It takes each command through
 * its steps: load the facts, decide, append, update the files, and deliver the outbox.
 */
export class RunHandle implements AuditedRun {
  isAudited = false;
  private readonly cache: RunCache;
  private readonly reconciler: Reconciler;

  constructor(
    /** Only for use inside `runtime`. */
    readonly storage: RunStorage,
    private readonly deps: HandleDeps,
    readonly family: Family<RunHandle>,
  ) {
    this.cache = new RunCache(storage, (state) => this.sharedFiles({ state })?.worktreeOf(state) ?? state.worktree);
    this.reconciler = new Reconciler(storage, this.cache, async (run, work) => {
      await this.sharedFiles(run)?.save(run, { leases: storage.leases, work });
      return this.latest;
    });
  }

  get project(): Project {
    return this.storage.project;
  }

  /** The run as it was last read or changed. */
  get latest(): Run {
    return this.cache.latest;
  }

  /** The run as its ledger has it now. This writes nothing. */
  read(): Promise<Run> {
    return this.cache.read();
  }

  /** As `read`, once this clone has the run's files from a shared store. */
  async readWithFiles(): Promise<CachedRun> {
    const run = await this.cache.read();
    const files = this.sharedFiles(run);
    if (!files) return run;
    // Files that were pulled may be those of a later command.
    const latest = (await files.pull(run)) ? await this.cache.read() : run;
    this.cache.place(latest);
    const { parent, status, id } = latest.state;
    // A checkpoint holds no empty folder, and a child begins with one.
    if (parent && (parent.tree || isOpen(status)) && !this.project.hasLostWorktree)
      makeFolder(this.project.folder(artifactsDirOf(latest.workflow, id)));
    return latest;
  }

  /** Stores the run's files, if the store is shared. */
  async saveFiles(named?: NamedObjects): Promise<void> {
    await this.sharedFiles(this.latest)?.save(this.latest, { ...named, leases: this.storage.leases });
  }

  /** Removes this clone's copy of a top run, unless that has changes of its own. By default, not where the run began. */
  async dropCopy({ evenAtHome = false } = {}): Promise<void> {
    await this.sharedFiles(this.latest)?.drop(this.latest, evenAtHome);
  }

  /** With a shared store: how often to do that while an agent works. */
  get checkpointMs(): number | undefined {
    const { store } = this.storage;
    return store instanceof PostgresRunStore ? store.leaseSeconds * 2000 : undefined;
  }

  /** Rejects if another machine has taken over what this process does. Call it just before anything is sent out. */
  async requireLeases(): Promise<void> {
    const { store, held } = this.storage;
    if (store instanceof PostgresRunStore && held.length > 0) await store.requireLeases(held);
  }

  /** As `readWithFiles`, for showing the run to a person. */
  async view(): Promise<{ run: Run; facts: FactLoader }> {
    const run = await this.readWithFiles();
    this.assertNotAgentProcess(run);
    return { run, facts: this.facts(run) };
  }

  /** The run, ready for a command: what an interrupted one left undone has been finished. */
  async open(): Promise<Run> {
    try {
      const run = await this.reconciler.reconcile(await this.readWithFiles());
      if (!hasFamily(run.state)) return run;
      await this.family.catchUp(this);
      return this.latest;
    } catch (error) {
      throw toUserError(error, NOTHING_RECORDED);
    }
  }

  /** Whether `open` has work to finish. */
  hasUnfinishedCommand(): Promise<boolean> {
    return this.reconciler.isPending(this.cache.latest);
  }

  entriesSince(seq: number): Promise<Entry[]> {
    return this.cache.entriesSince(seq);
  }

  exportLedger(): Promise<{ head: string; ledger: string }> {
    return this.cache.ledger.export();
  }

  /** Yields at once, and then whenever any process has added to the run's ledger or transcripts. */
  changes(signal: AbortSignal): AsyncGenerator<void> {
    return changesOf(this.storage.store, this.storage.id, signal);
  }

  facts(run: Run): FactLoader {
    return new FactLoader(run, this.storage, this.deps, async (facts, work) => {
      if (await this.setUpCopy(facts.run)) facts.forgetFiles();
      const isOwn = facts.storage === this.storage;
      return AuditSession.around(this, facts.run, work, () => (isOwn ? facts.files.git?.scan() : undefined));
    });
  }

  /** The guard for the run's current phase. */
  async guard(): Promise<Guard> {
    const run = await this.open();
    return new Guard(run, this.storage, await accessOf(run, this.storage));
  }

  /** The blob in which a ticket's tracker keeps its state between processes. */
  get trackerState(): {
    location: string;
    load(): Promise<unknown>;
    save(state: unknown): Promise<void>;
    beforeWrite(): Promise<void>;
  } {
    return {
      location: displayPath(this.storage.localPath(BLOBS.github)),
      load: () => this.storage.getJson(BLOBS.github),
      save: (state) => this.storage.put(BLOBS.github, JSON.stringify(state)),
      beforeWrite: () => this.requireLeases(),
    };
  }

  async trackerOf({ state }: Run): Promise<Tracker | undefined> {
    const { tracker, ticketTracker } = this.deps;
    return state.ticket && ticketTracker ? ticketTracker(this) : state.tracked ? tracker : undefined;
  }

  /** Whether a run's gates may start processes. */
  runsCommands({ workflow }: Run): boolean {
    return (
      this.deps.runCommand === undefined &&
      workflowTree(workflow).some(({ commands }) => Object.keys(commands).length > 0)
    );
  }

  /** A reviewer's view of a run holds what is private, so a supervised agent's own processes get none. */
  assertNotAgentProcess({ workflow }: Run): void {
    if (!hasPrivatePhases(workflow) || !wasStartedBy('agent', this.project)) return;
    throw new RunthroughError(
      'usage',
      'This run has private parts, and is closed to the commands of a supervised agent. Use your tools.',
    );
  }

  /** The id of the process that supervises the run now, if one does. */
  supervisor(): Promise<string | undefined> {
    return this.storage.store.holder(this.storage.id, LEASES.supervisor);
  }

  /** Why the last supervisor stopped short, unless the run has moved since. */
  lastStop(): Promise<LastStop | undefined> {
    return lastStop(this.storage, this.latest.state);
  }

  /** Keeps why this supervisor stops, or forgets why the last one did. */
  recordStop(stop?: LastStop): Promise<void> {
    return recordStop(this.storage, this.latest.state, stop);
  }

  /** Does `work` as the run's only supervisor. If another process takes over meanwhile, nothing more is recorded here. */
  asSupervisor<T>(work: (lost?: AbortSignal) => Promise<T>, { hasAgent = true } = {}): Promise<T> {
    return superviseRun(this, hasAgent ? this.sharedFiles(this.latest) : undefined, work);
  }

  /** Gives a run a command, and then starts, merges or cancels the children that it affects. */
  async perform(command: Command, run: Run): Promise<Result> {
    const { id, parent, status } = run.state;
    const top = parent && command.kind === 'queue' ? this.family.handleOf(parent.root) : undefined;
    if (top) return top.perform(command, await top.open());
    if (parent && status === 'complete' && !(await this.family.isAwaited(run)))
      return refused(
        'wrong_status',
        `${parent.run} no longer waits for ${id}. To do its work again, reopen ${parent.phase} there.`,
      );
    const result = await this.checkAndCommit(command, run);
    if (result.outcome === 'refused' || !hasFamily(this.latest.state)) return result;
    if (INHERITED.has(command.kind))
      for await (const child of this.family.activeBelow(this.latest))
        await child.checkAndCommit(command, await child.open());
    await this.family.settle(this);
    return result;
  }

  /** Checks who gave a command, audits any agent's work so far, and then commits the command. */
  private async checkAndCommit(given: Command, run: Run): Promise<Result> {
    // A person's own agent may start a run for them, though not skip its phases or call it a refactor.
    const origin = isFromPerson(given) && (requiresReviewer(given) ? agentOrigin : supervisedOrigin)(this.project);
    if (origin) return refused('from_agent', notFromAgent(origin));
    if (['complete', 'queue'].includes(given.kind) && this.storage.isReviewCopy(run.state))
      return refused('not_allowed', onlyAtHome(run));
    const command = given.kind === 'allow' ? await checkAllowCommand(given, run, this.storage) : given;
    if ('refused' in command) return refused('invalid_argument', command.refused);
    const audited = command.kind === 'start' ? [] : await this.auditPending();
    const earlier = [
      ...audited,
      ...(JUDGING.has(command.kind) ? await this.followBase(audited.length > 0 ? this.latest : run) : []),
    ];
    if (earlier.length === 0) return this.commit(command, run);
    const { movedAt, phase } = this.latest.state;
    if (movedAt !== run.state.movedAt && earlier.length > audited.length && command.kind !== 'comment')
      return refused('stale', `The default branch was merged in, and that sent the run back to ${phase}.`);
    const result = await this.commit(command, movedAt === run.state.movedAt ? this.latest : run);
    return result.outcome === 'refused' ? result : { ...result, entries: [...earlier, ...result.entries] };
  }

  /** Records a merge or rebase by hand, and checks the approvals against any base that they have not been checked on. */
  async followBase(run: Run): Promise<Entry[]> {
    const { base, status, violations, parent } = run.state;
    if (base === undefined || parent || status === 'cancelled' || violations.size > 0) return [];
    const { markedFiles, moveTo, unrecordedBase } = await import('./files/base-move.js');
    const entries: Entry[] = [];
    const to = await unrecordedBase(run.state, this.project);
    const repository = to && (await this.facts(run).files.git?.scan())?.repository;
    if (to && repository) {
      const move = await moveTo(run, this.storage, repository, { to, entries: await this.entriesSince(0) });
      const conflicts = await markedFiles(repository, move);
      entries.push(...(await this.commit({ kind: 'move_base', move: { ...move, conflicts } }, run)).entries);
    }
    const now = entries.length > 0 ? this.latest : run;
    return now.state.needsRecheck ? [...entries, ...(await this.commit({ kind: 'recheck' }, now)).entries] : entries;
  }

  /**
   * Gives the run's worktree its submodules and ignored files, and runs the `setup` command. Resolves to what
   * failed. Once an agent has worked, that command may run its code, and so `isAudited`.
   */
  async prepareWorktree({ isAudited = false } = {}): Promise<string[]> {
    const { latest: run, storage, deps } = this;
    const failures = await (await import('./files/prepare-worktree.js')).fillWorktree(run, storage.project);
    if (deps.runCommand || !lookUp(run.workflow.commands, SETUP_COMMAND)) return failures;
    deps.onProgress?.('Setting the worktree up');
    const work = (): Promise<string | undefined> => runSetup({ run, storage, artifacts: this.facts(run).reader });
    const setup = await (isAudited ? AuditSession.around(this, run, work) : work());
    return setup ? [...failures, setup] : failures;
  }

  /** Runs `setup` on code that came from another machine. Resolves to what failed, or to undefined if it had no need to. */
  async setUpCopy(run: Run): Promise<string[] | undefined> {
    const files = this.sharedFiles(run);
    if (!files?.needsSetup(run)) return undefined;
    const failures = await this.prepareWorktree({ isAudited: true });
    await files.markAsSetUp(run);
    return failures;
  }

  /** Audits the work of another process's agent, which may still be working, or may have lost its supervisor. */
  async auditPending(): Promise<Entry[]> {
    return this.isAudited ? [] : AuditSession.auditStored(this);
  }

  /** Records a command, and carries out its effects. */
  async commit(command: Command, run: Run): Promise<Result> {
    const tooLong = whyTooLong(command);
    if (tooLong) return refused('invalid_argument', tooLong);
    const result = await this.record(command, run).catch((error) => {
      throw toUserError(error, NOTHING_RECORDED);
    });
    if (result.outcome === 'refused') return result;
    try {
      const entries = [...result.entries, ...(await this.deliver(await this.reconciler.reconcile(this.cache.latest)))];
      if (entries.length > 0) this.deps.onCommand?.(run.state.id, entries);
      return { ...result, entries };
    } catch (error) {
      throw toUserError(error, 'The command itself was recorded; the next one finishes its work.');
    }
  }

  /** Sends the labels, comments and notification that are pending. */
  deliver(run: Run): Promise<Entry[]> {
    return deliverOutbox(this, run, async (report) => (await this.record(report, this.latest)).entries);
  }

  /** Decides and appends. No lock is held while facts are loaded, so a slow gate holds up nobody. */
  private async record(command: Command, first: Run): Promise<Result> {
    for (let run = first, facts = this.facts(run); ; ) {
      const { workflow, state } = run;
      const decided = await facts.ask(() => decide(workflow, state, command, facts));
      if (decided.outcome === 'refused') return refused(decided.code, decided.reason);
      const { outcome, entries } = decided;
      if (entries.length === 0) return accepted();

      // Blobs are stored before the entries that name them, except that a run must exist before it can have any.
      const storeBlobs = async (): Promise<void> => {
        await facts.storeCopies();
        if (this.deps.records) await recordCommand(this.storage, command, entries, facts);
      };
      const next = { workflow: entries.map(pinnedBy).find(Boolean) ?? workflow, state: decided.state };
      if (state.seq > 0) await storeBlobs();
      else if (!next.state.parent) this.project.prepareFor(workflow.artifacts_dir);
      const files = WITHOUT_FILES.has(command.kind) ? undefined : this.sharedFiles(next);
      const saved = files && {
        entries,
        trees: [(await facts.seenTree())?.tree.tree ?? []].flat(),
        leases: this.storage.leases,
      };
      if (saved && state.seq > 0) await files.save(run, saved);
      else if (saved && next.state.parent) await files.saveNewChild(next, saved);
      else files?.markAsHome(next.state);
      // A run's own supervisor goes on by itself.
      const callsForWorker =
        next.state.queuedAt !== undefined && this.storage.leases.length === 0 && !WITHOUT_WORKER.has(command.kind);
      if (await this.cache.append(next, entries, callsForWorker)) {
        if (state.seq === 0) await storeBlobs();
        if (state.seq === 0 && snapshotsIn(entries).length > 0) await this.saveFiles(saved);
        return { outcome, entries, reasons: outcome === 'blocked' ? decided.reasons : [] };
      }

      if (state.seq === 0) return refused('run_exists', runExists(state.id));
      run = await this.open();
      const { movedAt, status, phase } = run.state;
      if (movedAt === state.movedAt) facts.forgetFiles();
      else if (RETRIED.has(command.kind)) facts = this.facts(run);
      else return refused('stale', `Another command got there first. The run is now ${status}, at ${phase}.`);
    }
  }

  private sharedFiles({ state }: Pick<Run, 'state'>): SharedFiles | undefined {
    return this.deps.sharedFiles?.(state.parent?.root ?? state.id);
  }
}
