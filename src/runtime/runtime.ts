import { realpathSync } from 'node:fs';
import * as z from 'zod/mini';
import { checkArgument, checkOptions } from '../base/check-arguments.js';
import { DURABLE, scratchDurability } from '../base/durability.js';
import { RunthroughError } from '../base/errors.js';
import { listFolder } from '../base/fs/files.js';
import { projectRoot } from '../base/fs/paths.js';
import { memoize } from '../base/memoize.js';
import { withoutRepository } from '../base/process/git.js';
import { personAtTerminal } from '../checkout/git/git-user.js';
import type { Project } from '../checkout/project.js';
import type { AgentCommand, Comment, Person, ReviewerCommand } from '../engine/commands.js';
import { decide } from '../engine/decide.js';
import type { Entry } from '../engine/entries.js';
import { hasName, whyNeverApproved } from '../engine/rules/approvals.js';
import { isOpen } from '../engine/state.js';
import { PostgresRunStore } from '../store/postgres/postgres-store.js';
import type { RunFilter } from '../store/postgres/run-index.js';
import { isRunId, isUnder, requireRunId } from '../store/run-id.js';
import { changesOf, type RunStore } from '../store/run-store.js';
import { writesProject } from '../workflow/children.js';
import type { Workflow } from '../workflow/workflow.js';
import { advanceRun, pollRun, takeComment } from './advance.js';
import { Family } from './children/family.js';
import type { Cleaned } from './clean.js';
import { checkCommand, checkStart, PERSON, RUNTIME_OPTIONS, SINCE } from './commands/schemas.js';
import { agentOrigin } from './guard/process-origin.js';
import { openStore } from './open-store.js';
import type { RuntimeOptions, StartOptions } from './options.js';
import { accepted, type Result, refused } from './result.js';
import { type HandleDeps, RunHandle } from './run-handle.js';
import { RunStorage } from './run-storage.js';
import { SharedFiles } from './sharing/shared-files.js';
import { teamFileOf } from './sharing/team-file.js';
import { type StartResult, startRun } from './start-run.js';
import type { Behind, SyncResult } from './sync.js';
import type { ToolListing, ToolResult } from './tools/call.js';
import { type Flaw, verifyRun } from './verify/verify.js';
import { listingFromIndex, listingFromLedger, type RunListing } from './views/listing.js';
import type { ReviewEvidence } from './views/review-evidence.js';
import type { RunStats, StatsOptions } from './views/stats.js';
import { type RunSummary, summarize } from './views/summary.js';

/** A project's runs. The command line, the agent's tools, the page and scenarios all go through it. */
export class Runtime {
  /** @internal */
  readonly project: Project;
  /** @internal */
  readonly store: RunStore;
  private readonly deps: HandleDeps;
  private readonly handles = new Map<string, RunHandle>();
  private readonly family = new Family((id) => this.handle(id));

  constructor(options: RuntimeOptions = {}) {
    checkArgument('options', options, RUNTIME_OPTIONS);
    const {
      root,
      env: given = process.env,
      scratch,
      store,
      stateDir,
      reviewers,
      clock,
      extensions,
      tape,
      ...rest
    } = options;
    const env = withoutRepository(given);
    const home = realpathSync.native(root ?? projectRoot('.'));
    const durability = scratch ? scratchDurability() : DURABLE;
    ({ project: this.project, store: this.store } = openStore({ home, env, durability }, { store, stateDir, scratch }));
    const settings = (): Promise<typeof import('../workflow/load/project-file.js')> =>
      import('../workflow/load/project-file.js');
    const teamFile = async (): Promise<string | undefined> => this.shared && teamFileOf(this.project);
    this.deps = {
      ...rest,
      clock: clock ?? (() => new Date()),
      reviewers: () => reviewers ?? settings().then(async (it) => it.projectReviewers(home, await teamFile())),
      teamRules: async () => (rest.offline ? {} : (await settings()).projectTeamRules(home, await teamFile())),
      sharedFiles:
        this.shared && memoize((top: string) => new SharedFiles(new RunStorage(top, this.store, this.project))),
      extensions: extensions ?? [],
      records: tape ?? true,
      relatives: {
        read: async (id) =>
          (await this.has(id)) ? { run: await this.handle(id).read(), storage: this.handle(id).storage } : undefined,
        failureOf: (id) => this.family.failures.get(id),
      },
    };
  }

  get root(): string {
    return this.project.root;
  }

  /** Starts a run, which pins the workflow. */
  async start(workflow: Workflow, options: StartOptions): Promise<StartResult> {
    checkStart(workflow, options);
    const tracked = (options.ticket ?? this.deps.tracker) !== undefined;
    const worktree = options.worktree || (options.queue && (this.shared !== undefined || writesProject(workflow)));
    const team = await this.deps.teamRules();
    const unmet =
      team.review_rules && whyNeverApproved(team.review_rules, workflow, await this.deps.reviewers(), options.by.name);
    if (unmet) throw new RunthroughError('usage', unmet);
    return startRun(this.project, workflow, { ...options, ...team, worktree, tracked }, (id) => this.handle(id));
  }

  /** With `seen`, the `seq` of a status, the command is refused if the run has moved since. */
  async execute(id: string, command: AgentCommand | ReviewerCommand, options: { seen?: number } = {}): Promise<Result> {
    checkCommand(command, options);
    const handle = this.handle(id);
    const run = await handle.open();
    const { movedAt, status, phase } = run.state;
    if (movedAt <= (options.seen ?? movedAt)) return handle.perform(command, run);
    return refused('stale', `The run has moved on since you looked. It is now ${status}, at ${phase}.`);
  }

  /** The entries that reopening a phase would record. It records nothing. */
  async previewReopen(id: string, phase: string, by: Person): Promise<Result> {
    const { run, facts } = await this.handle(id).view();
    const decided = await facts.ask(() => decide(run.workflow, run.state, { kind: 'reopen', phase, by }, facts));
    return decided.outcome === 'refused' ? refused(decided.code, decided.reason) : accepted(decided.entries);
  }

  /** Takes in one comment from the tracker. */
  async comment(id: string, comment: Comment): Promise<Result> {
    return takeComment(this.handle(id), comment);
  }

  /** Does what is pending: unfinished file work, new comments, the claim of a phase with no agent, and failed effects. */
  async advance(id: string): Promise<Result> {
    return advanceRun(this.handle(id));
  }

  /** The tracker's part of `advance`, which claims nothing. */
  async poll(id: string): Promise<Result> {
    return pollRun(this.handle(id));
  }

  /** Merges the default branch into the run's, and moves its base. A conflict goes to the agent. */
  async sync(id: string): Promise<SyncResult> {
    return (await import('./sync.js')).syncRun(this.handle(id));
  }

  /** Moves an open run to the workflow and settings as they are now, if its history fits them. */
  async repin(id: string, by: Person, note?: string): Promise<Result> {
    checkArgument('by', by, PERSON);
    return (await import('./repin.js')).repinRun(this.handle(id), this.deps, by, note);
  }

  /** How the project has moved on since the run began: its default branch, and its workflow or settings. */
  async outdated(id: string): Promise<{ behind?: Behind; merged?: true; changed_settings: string[] }> {
    const [sync, { changedSincePinned }] = await Promise.all([import('./sync.js'), import('./repin.js')]);
    const handle = this.handle(id);
    const changed_settings = await changedSincePinned(handle, this.deps);
    if (await sync.isMergedHere(handle)) return { merged: true, changed_settings };
    return { behind: await sync.behindOf(handle), changed_settings };
  }

  /** Removes the worktree and the unneeded snapshots of a finished run, or of every one. */
  async clean(id?: string): Promise<Cleaned[]> {
    const here = this.shared && listFolder(this.project.runsDir).map(({ name }) => name);
    const runs = (await this.list()).flatMap((run) => ('error' in run || (here && !here.includes(run.id)) ? [] : run));
    const isOver = (run: string): boolean =>
      !runs.some((one) => isOpen(one.status) && (one.id === run || isUnder(one.id, run)));
    const below = runs
      .filter((run) => run.parent && id !== undefined && isUnder(id, run.id) && isOver(run.id))
      .map((run) => run.id);
    const chosen = id === undefined ? runs.map((run) => run.id).filter(isOver) : [id, ...below];
    if (id !== undefined) await this.handle(id).read();
    const handlesOf = (ids: string[]): RunHandle[] => ids.map((one) => this.handle(one));
    return (await import('./clean.js')).cleanRuns(handlesOf(chosen), handlesOf(runs.map((run) => run.id)));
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

  /** Calls one of the agent's tools. */
  async call(id: string, tool: string, args: unknown = {}): Promise<ToolResult> {
    const { callTool } = await import('./tools/call.js');
    const handle = this.handle(id);
    const run = await handle.open();
    handle.assertNotAgentProcess(run);
    return callTool({ handle, run }, tool, args);
  }

  /** All that the agent needs for the current phase, as Markdown. */
  async taskDocument(id: string): Promise<string> {
    const { taskDocument } = await import('./tools/task-document.js');
    return taskDocument((await this.handle(id).view()).facts);
  }

  async status(id: string): Promise<RunSummary> {
    return summarize((await this.handle(id).view()).facts);
  }

  /** The artifacts and the diff of the open review, or the result of a complete run. `since` is an earlier review to compare with. */
  async evidence(id: string, since?: number): Promise<ReviewEvidence> {
    checkArgument('since', since, SINCE);
    const { reviewEvidence } = await import('./views/review-evidence.js');
    return reviewEvidence(this.handle(id), since);
  }

  /** An artifact's text, for a reviewer. Undefined if it is missing, is not text, or is too large. */
  async artifact(id: string, path: string): Promise<string | undefined> {
    return (await this.handle(id).view()).facts.reader.get(path)?.text;
  }

  /** With `complete`, it is also a flaw that the run is not complete, or that the project's files are not those it ended with. */
  async verify(id: string, options: { complete?: boolean } = {}): Promise<Flaw[]> {
    checkOptions(options, { complete: z.boolean() });
    return verifyRun(this.handle(id), options.complete);
  }

  /** The entries after `since`. */
  async log(id: string, since = 0): Promise<Entry[]> {
    checkArgument('since', since, SINCE);
    await this.handle(id).view();
    return this.handle(id).entriesSince(since);
  }

  async has(id: string): Promise<boolean> {
    return isRunId(id) && (await this.store.version(id)) !== undefined;
  }

  /** Every run. One that is damaged, or of a newer release, is listed as that, and hides no other. */
  list(): Promise<RunListing[]> {
    return this.listLatest();
  }

  /** @internal Brings this clone's worktrees and branches of these shared runs up to date, if it has any. */
  async updateCopies(ids: string[]): Promise<void> {
    const here = new Set(this.shared ? listFolder(this.project.runsDir).map(({ name }) => name) : []);
    // A run that cannot be read says so when it is used.
    for (const id of ids.filter((one) => here.has(one) && !one.includes('.')))
      await this.newHandle(id)
        .view()
        .catch(() => {});
  }

  /** @internal As `list`. A shared store gives only the latest runs that pass the filter. */
  async listLatest(filter?: RunFilter): Promise<RunListing[]> {
    if (this.shared) return Promise.all((await this.shared.index(filter)).map(listingFromIndex));
    const listing: RunListing[] = [];
    for (const id of await this.store.list()) listing.push(await listingFromLedger(this.handle(id)));
    return listing;
  }

  /** Figures across the latest runs: where time and tokens go, and what sends work back. */
  async stats(options: StatsOptions = {}): Promise<RunStats> {
    checkOptions(options, { days: z.number(), workflow: z.string() });
    const { STATS_RUNS, statsOf } = await import('./views/stats.js');
    const listing = await this.listLatest({ limit: STATS_RUNS });
    return statsOf(listing, (id) => this.newHandle(id), { ...options, now: this.deps.clock() });
  }

  /** @internal The store, if it is shared. */
  get shared(): PostgresRunStore | undefined {
    return this.store instanceof PostgresRunStore ? this.store : undefined;
  }

  /** @internal Who gives this process's commands: with a shared store their login, and otherwise git's user. */
  async personAtTerminal(): Promise<Person> {
    if (!this.shared) return personAtTerminal(this.root);
    return { ...(await this.teamMember((await this.shared.login()).name)), channel: 'terminal' };
  }

  /** @internal Someone whom the owner of the store has let in. Where the project lists no reviewers, each of those is one. */
  async teamMember(name: string): Promise<Person> {
    return { name, atTerminal: (await this.deps.reviewers()).length === 0 };
  }

  /** @internal */
  async isReviewer({ name, atTerminal }: Person): Promise<boolean> {
    return atTerminal === true || hasName(await this.deps.reviewers(), name);
  }

  /** @internal Yields at once, and then whenever any run's ledger has changed. */
  changes(signal: AbortSignal): AsyncGenerator<void> {
    return changesOf(this.store, undefined, signal);
  }

  /** @internal Names the agent that is behind this process, if one is. */
  agentOrigin(): string | undefined {
    return agentOrigin(this.project);
  }

  /** @internal */
  handle(id: string): RunHandle {
    requireRunId(id);
    const handle = this.handles.get(id) ?? this.newHandle(id);
    this.handles.set(id, handle);
    return handle;
  }

  private newHandle(id: string): RunHandle {
    return new RunHandle(new RunStorage(id, this.store, this.project), this.deps, this.family);
  }
}
