import { messageOf, RunthroughError, toUserError } from '../base/errors.js';
import { requireForm, requireOptions } from '../base/form.js';
import { entryAt } from '../base/fs/files.js';
import { projectRoot } from '../base/fs/paths.js';
import { headCommit } from '../base/process/git.js';
import { maskerFor } from '../base/text/secrets.js';
import { projectFolders } from '../checkout/artifacts/folders.js';
import { Project } from '../checkout/project.js';
import type { AgentCommand, Comment, Person, ReviewerCommand } from '../engine/commands.js';
import { decide } from '../engine/decide.js';
import type { Entry, Ticket, Worktree } from '../engine/entries.js';
import { emptyState, type Status } from '../engine/state.js';
import { type Disk, SHARED_DISK, scratchDisk } from '../store/file/durability.js';
import { FileLedger } from '../store/file/ledger.js';
import { RunFolder } from '../store/file/run-folder.js';
import { isRunId, requireRunId, runExists, runIdsFor } from '../store/run-id.js';
import type { LedgerStore } from '../store/run-store.js';
import { artifactsDirOf, EXECUTION_LOG, NO_AGENT, phaseOf, type Workflow } from '../workflow/workflow.js';
import { requireCommand, requireComment, requireRuntimeOptions, requireStart } from './command-schemas.js';
import type { Extension, Passage } from './extensions/types.js';
import type { RuntimeDeps } from './facts/fact-loader.js';
import type { CommandRunner } from './facts/named-commands.js';
import { startInWorktree, worktreeClash } from './files/worktree.js';
import { agentOrigin } from './guard/process-origin.js';
import { accepted, type Result, refused } from './result.js';
import { RunCache } from './run-cache.js';
import { RunHandle } from './run-handle.js';
import type { ToolListing, ToolResult } from './tools/call.js';
import type { TicketTracker, Tracker } from './tracker/types.js';
import { settingsAtStart } from './verify/settings-files.js';
import { type Flaw, flawsOf, unfinished } from './verify/verify.js';
import type { ReviewEvidence } from './views/review-evidence.js';
import { type RunSummary, summarize } from './views/summary.js';

export interface RuntimeOptions {
  /** Default: the project that holds the current folder. */
  root?: string;
  /** Default: those in `runthrough.yaml`. */
  reviewers?: string[];
  tracker?: Tracker;
  extensions?: Extension[];
  clock?: () => Date;
  /** Runs the workflow's named commands, in place of the sandbox. */
  runCommand?: CommandRunner;
  /** For git and for commands. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** For a throwaway project that no other Runtime uses at the same time: it is not kept safe from crashes or races. */
  scratch?: boolean;
  /** Told of each command of this Runtime's that recorded something, once its effects are carried out. */
  onCommand?(run: string, entries: Entry[]): void;
  /** `false` keeps no drafts and no commands' results, so that its runs cannot be recorded as scenarios. */
  tape?: boolean;
  /** Tells extensions to reach nothing outside the project, as in a scenario. */
  offline?: boolean;
  /** @internal For runs that have a ticket. */
  ticketTracker?: TicketTracker;
  /** @internal In place of `scratch`. */
  disk?: Disk;
  /** @internal Where the runs are kept, in place of the project's own folder. */
  stateDir?: string;
  /** @internal Told what a slow gate is doing. */
  onProgress?: RuntimeDeps['onProgress'];
  /** @internal For coverage. */
  onCondition?: RuntimeDeps['onCondition'];
}

export interface StartOptions {
  task: string;
  by: Person;
  /** Default: made from the task. */
  id?: string;
  tier?: string | number;
  skip?: string[];
  /** Declares that behaviour is to stay the same, so that the proof needs no test that fails first. */
  refactor?: boolean;
  /** Gives the run a git worktree and branch of its own, with a commit at each approval. */
  worktree?: boolean;
  /** @internal */
  ticket?: Ticket;
}

export type RunListing =
  | { id: string; status: Status; phase: string | null; workflow: string; task: string; at: string }
  | { id: string; status: 'damaged' | 'newer'; error: string };

/** A project's runs. Every surface goes through it. */
export class Runtime {
  private readonly project: Project;
  private readonly store: LedgerStore;
  private readonly deps: RuntimeDeps;
  private readonly trackers: Pick<RuntimeOptions, 'tracker' | 'ticketTracker'>;
  private readonly drivers = new Map<string, RunHandle>();

  constructor(options: RuntimeOptions = {}) {
    requireRuntimeOptions(options);
    const { root = projectRoot('.'), env = process.env, reviewers, stateDir } = options;
    const disk = options.disk ?? (options.scratch ? scratchDisk() : SHARED_DISK);
    this.project = new Project(root, env, disk, stateDir ? { home: root, stateDir, runsDir: stateDir } : undefined);
    this.store = new FileLedger(this.project.runsDir, disk);
    this.trackers = { tracker: options.tracker, ticketTracker: options.ticketTracker };
    this.deps = {
      clock: options.clock ?? (() => new Date()),
      reviewers: () =>
        reviewers ?? import('../workflow/load/project-file.js').then((file) => file.projectReviewers(this.root)),
      runCommand: options.runCommand,
      extensions: options.extensions ?? [],
      onCommand: options.onCommand,
      onCondition: options.onCondition,
      onProgress: options.onProgress,
      tapes: options.tape ?? true,
      offline: options.offline ?? false,
    };
  }

  get root(): string {
    return this.project.root;
  }

  /** Starts a run, which pins the workflow. `notices` are what its extensions found, such as tests that fail already. */
  async start(workflow: Workflow, options: StartOptions): Promise<Result & { id: string; notices?: Passage[] }> {
    requireStart(workflow, options);
    const { id: wanted, task, by, skip, refactor, ticket } = options;
    if (refactor && !workflow.uses.some(({ name }) => name === 'proof'))
      throw new RunthroughError(
        'usage',
        `The workflow ${workflow.name} does not use the proof, so --refactor would change nothing. Leave it out.`,
      );
    const tier = options.tier?.toString();
    const base = await headCommit(this.root, this.project.env);
    if (options.worktree && base === undefined) {
      throw new RunthroughError(
        'usage',
        'A worktree needs a git repository with a commit. Make one, or start without.',
      );
    }
    const tracked = (ticket ?? this.trackers.tracker) !== undefined;
    const folders = await projectFolders(this.project, workflow, base);
    const settings = base === undefined ? undefined : await settingsAtStart(this.project, workflow, base);
    for (const id of wanted === undefined ? runIdsFor(maskerFor(this.project.env)(task)) : [wanted]) {
      const handle = this.handle(id);
      const dir = artifactsDirOf(workflow, id);
      let taken = entryAt(handle.cache.folder.path('')) ? runExists(id) : undefined;
      if (!taken && entryAt(`${this.project.folder(dir)}/${EXECUTION_LOG}`)) {
        taken = `${dir} holds another run's artifacts. Use another id, with {run} in artifacts_dir, or move them.`;
        if (dir === workflow.artifacts_dir) return { id, ...refused(taken) };
      }
      if (options.worktree) taken ??= await worktreeClash(this.project, id);
      if ((taken || (folders.includes(dir) && dir !== workflow.artifacts_dir)) && wanted === undefined) continue;
      if (taken) return { id, ...refused(taken) };
      const project_folders = folders.filter((folder) => folder !== dir);
      const pinned = project_folders.length > 0 ? { ...workflow, project_folders } : workflow;
      const blank = { workflow: pinned, state: { ...emptyState(), id } };
      const begin = (worktree?: Worktree): Promise<Result> =>
        handle.perform(
          { kind: 'start', run: id, base, tracked, ticket, worktree, settings, task, by, tier, skip, refactor },
          blank,
        );
      const result = await (options.worktree ? startInWorktree(handle.cache, id, begin) : begin());
      if (result.outcome !== 'refused') {
        const notices = await handle.facts(handle.cache.latest).host.passages('afterStart', []);
        return { id, ...result, ...(notices.length > 0 && { notices }) };
      }
      this.drivers.delete(id);
      if (wanted !== undefined || !entryAt(handle.cache.folder.path(''))) return { id, ...result };
    }
    throw new Error('Run ids never run out.');
  }

  /** With `seen`, the `seq` of a status, it is refused if the run has moved since. */
  async execute(id: string, command: AgentCommand | ReviewerCommand, options: { seen?: number } = {}): Promise<Result> {
    requireCommand(command);
    requireOptions(options, { seen: 'number?' });
    const { seen } = options;
    const handle = this.handle(id);
    const run = await handle.open();
    if (seen === undefined || run.state.movedAt <= seen) return handle.perform(command, run);
    return refused(`The run has moved on since you looked. It is now ${run.state.status}, at ${run.state.phase}.`);
  }

  /** What reopening a phase would record. Nothing is. */
  async previewReopen(id: string, phase: string, by: Person): Promise<Result> {
    const { run, facts } = await this.handle(id).view();
    const verdict = await facts.ask(() => decide(run.workflow, run.state, { kind: 'reopen', phase, by }, facts));
    return verdict.outcome === 'refused' ? refused(verdict.reason, verdict.misuse) : accepted(verdict.entries);
  }

  /** Takes in one comment from the tracker. */
  async comment(id: string, comment: Comment): Promise<Result> {
    requireComment(comment);
    const handle = this.handle(id);
    return handle.perform({ kind: 'comment', comment }, await handle.open());
  }

  /** Does what is pending: unfinished file work, new comments, the claim of a phase with no agent, and failed effects. */
  async advance(id: string): Promise<Result> {
    const handle = this.handle(id);
    const { entries, unread } = await this.takeComments(id);
    const run = await handle.cache.read();
    if (run.state.status !== 'working' || phaseOf(run.workflow, run.state.phase).role !== NO_AGENT) {
      return { ...accepted([...entries, ...(await handle.deliver(run))]), unread };
    }
    const claim = await handle.perform({ kind: 'complete' }, run);
    return {
      ...(claim.outcome === 'refused' ? accepted(entries) : { ...claim, entries: [...entries, ...claim.entries] }),
      unread,
    };
  }

  /** The tracker's part of `advance`, which claims nothing. */
  async poll(id: string): Promise<Result> {
    const handle = this.handle(id);
    const { entries, unread } = await this.takeComments(id);
    return { ...accepted([...entries, ...(await handle.deliver(await handle.cache.read()))]), unread };
  }

  private async takeComments(id: string): Promise<Pick<Result, 'entries' | 'unread'>> {
    const handle = this.handle(id);
    const run = await handle.open();
    const entries = await handle.auditPending();
    let unread: string | undefined;
    // In an outage, the comments wait for the next time.
    const comments = await (await handle.trackerOf(run))?.comments(id).catch((error) => {
      unread = maskerFor(this.project.env)(messageOf(error));
      return [];
    });
    for (const comment of comments ?? []) {
      if (!run.state.comments.has(comment.id)) entries.push(...(await this.comment(id, comment)).entries);
    }
    return { entries, unread };
  }

  /** Writes a file for the agent, if the guard allows it. */
  async write(id: string, path: string, content: string | Uint8Array): Promise<Result> {
    return (await this.handle(id).guard()).write(path, Buffer.from(content));
  }

  /** The agent's tools in the current phase. */
  async tools(id: string): Promise<ToolListing[]> {
    const { listTools } = await import('./tools/call.js');
    return listTools((await this.handle(id).view()).facts);
  }

  async call(id: string, tool: string, args: unknown = {}): Promise<ToolResult> {
    const { callTool } = await import('./tools/call.js');
    const handle = this.handle(id);
    return callTool({ handle, run: handle.assertNotAgentProcess(await handle.open()) }, tool, args);
  }

  async taskDocument(id: string): Promise<string> {
    const { taskDocument } = await import('./tools/task-document.js');
    const { run, facts } = await this.handle(id).view();
    return taskDocument(run, facts, this.handle(id).cache.folder);
  }

  async status(id: string): Promise<RunSummary> {
    const { run, facts } = await this.handle(id).view();
    return summarize(run, facts, this.handle(id).cache.folder);
  }

  /** What a person needs in order to judge the open review: its artifacts, and the change to the project. `since` is an earlier review of the phase to compare with; by default, the last. */
  async evidence(id: string, since?: number): Promise<ReviewEvidence> {
    requireForm('since', since, 'number?');
    const { reviewEvidence } = await import('./views/review-evidence.js');
    const { run, facts } = await this.handle(id).view();
    return reviewEvidence(run, facts, this.handle(id).cache, since);
  }

  /** An artifact's text, for a reviewer. Undefined if it is missing, is not text, or is too large. */
  async artifact(id: string, path: string): Promise<string | undefined> {
    return (await this.handle(id).view()).facts.reader.get(path)?.text;
  }

  /** With `complete`, it is also a flaw that the run is not complete, or that the project's files are not those it ended with. */
  async verify(id: string, options: { complete?: boolean } = {}): Promise<Flaw[]> {
    requireOptions(options, { complete: 'boolean?' });
    const { complete } = options;
    const { run, facts } = await this.handle(id).view();
    return [...flawsOf(run, facts), ...(complete ? await unfinished(run, facts, this.handle(id).cache) : [])];
  }

  /** The entries after `since`. */
  async log(id: string, since = 0): Promise<Entry[]> {
    requireForm('since', since, 'number');
    await this.handle(id).view();
    return this.handle(id).cache.since(since);
  }

  async has(id: string): Promise<boolean> {
    return isRunId(id) && entryAt(`${this.project.runsDir}/${id}`)?.isDirectory() === true;
  }

  /** Every run. One that is damaged, or of a newer release, is listed as that, and hides no other. */
  async list(): Promise<RunListing[]> {
    const listing: RunListing[] = [];
    for (const id of await this.store.list()) {
      try {
        const { workflow, state } = await this.handle(id).cache.read();
        listing.push({
          id,
          status: state.status,
          phase: state.phase ?? null,
          workflow: workflow.name,
          task: state.task,
          at: state.at,
        });
      } catch (cause) {
        const error = toUserError(cause);
        if (!(error instanceof RunthroughError)) throw error;
        listing.push({ id, status: error.code === 'newer' ? 'newer' : 'damaged', error: error.message });
      }
    }
    return listing;
  }

  /** @internal Names the agent that is behind this process, if one is. */
  agentOrigin(): string | undefined {
    return agentOrigin(this.project);
  }

  /** @internal For the supervisor, which needs more of a run than a surface does. */
  handle(id: string): RunHandle {
    requireRunId(id);
    const known = this.drivers.get(id);
    if (known) return known;
    const handle = new RunHandle(
      new RunCache(id, this.store, new RunFolder(this.project, id)),
      this.deps,
      this.trackers,
    );
    this.drivers.set(id, handle);
    return handle;
  }
}
