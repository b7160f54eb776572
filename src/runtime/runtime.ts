import { explained, RunthroughError, systemCode } from '../base/errors.js';
import { entryAt } from '../base/files.js';
import { headCommit } from '../base/git.js';
import { projectRoot } from '../base/paths.js';
import type { AgentCommand, Command, Comment, Person, ReviewerCommand, Run } from '../engine/commands.js';
import { decide } from '../engine/decide.js';
import type { Entry } from '../engine/entries.js';
import { emptyState, type Status } from '../engine/state.js';
import { LIMITS } from '../input/limits.js';
import { artifactsDirOf, EXECUTION_LOG, phaseOf, type Workflow } from '../workflow/workflow.js';
import { requireCommand, requireComment, requireStart } from './command-form.js';
import { SHARED_DISK, scratchDisk } from './disk.js';
import { deliverEffects, owesEffects } from './effects.js';
import type { Extension } from './extension.js';
import { FileLedger } from './file-ledger.js';
import { FileWork } from './file-work.js';
import { type Edges, Gathering } from './gathering.js';
import { guard } from './guard.js';
import { Journal } from './journal.js';
import type { LedgerStore } from './ledger-store.js';
import { type CommandRunner, isInsideCommand, runForReal } from './named-commands.js';
import { Project } from './project.js';
import { accepted, type Result, refused } from './result.js';
import { RunFolder } from './run-folder.js';
import { requireRunId, runIdsFor } from './run-id.js';
import { type RunSummary, summarize } from './summary.js';
import type { ToolListing, ToolResult } from './tools.js';
import type { Tracker } from './tracker.js';
import { type Flaw, flawsOf } from './verify.js';

export interface RuntimeOptions {
  /** Default: the project that holds the current folder. */
  root?: string;
  /** Default: those in `runthrough.yaml`. */
  reviewers?: string[];
  tracker?: Tracker;
  extensions?: Extension[];
  clock?: () => Date;
  runCommand?: CommandRunner;
  /** For git and for commands. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** For a throwaway project that no other Runtime uses at the same time: it is not kept safe from crashes or races. */
  scratch?: boolean;
}

export interface StartOptions {
  task: string;
  by: Person;
  /** Default: made from the task. */
  id?: string;
  tier?: string | number;
  skip?: string[];
}

export type RunListing =
  | { id: string; status: Status; phase: string | null; workflow: string; task: string }
  | { id: string; status: 'damaged'; error: string };

/** Commands that mean the same wherever the run has got to in the meantime. */
const TIMELESS = new Set<Command['kind']>(['comment', 'effect', 'cancel', 'restore']);

/** A project's runs. Every surface goes through it: gather the facts, decide, append, then carry out the effects. */
export class Runtime {
  private readonly project: Project;
  private readonly store: LedgerStore;
  private readonly edges: Edges;
  private readonly tracker?: Tracker;
  private readonly journals = new Map<string, Journal>();

  constructor(options: RuntimeOptions = {}) {
    const { root = projectRoot('.'), env = process.env, reviewers } = options;
    const disk = options.scratch ? scratchDisk() : SHARED_DISK;
    this.project = new Project(root, env, disk);
    this.store = new FileLedger(this.project.runsDir, disk);
    this.tracker = options.tracker;
    this.edges = {
      clock: options.clock ?? (() => new Date()),
      reviewers: () =>
        reviewers ?? import('../workflow/project-file.js').then((file) => file.projectReviewers(this.root)),
      runCommand: options.runCommand ?? runForReal,
      extensions: options.extensions ?? [],
    };
  }

  get root(): string {
    return this.project.root;
  }

  /** Starts a run, which pins the workflow. */
  async start(workflow: Workflow, options: StartOptions): Promise<Result & { id: string }> {
    requireStart(workflow, options);
    const { id: wanted, task, by, skip } = options;
    const tier = options.tier?.toString();
    const base = await headCommit(this.root, this.project.env);
    const tracked = this.tracker !== undefined;
    for (const id of wanted === undefined ? runIdsFor(task) : [wanted]) {
      const journal = this.journal(id);
      const dir = artifactsDirOf(workflow, id);
      let taken = entryAt(journal.folder.path(''))
        ? `A run "${id}" exists already. Give this one another id.`
        : undefined;
      if (!taken && entryAt(`${this.project.folder(dir)}/${EXECUTION_LOG}`)) {
        taken = `${dir} holds another run's artifacts. Use another id, with {run} in artifacts_dir, or move them.`;
        if (dir === workflow.artifacts_dir) return { id, ...refused(taken) };
      }
      if (taken && wanted === undefined) continue;
      if (taken) return { id, ...refused(taken) };
      const blank = { workflow, state: { ...emptyState(), id } };
      const result = await this.perform(
        journal,
        { kind: 'start', run: id, base, tracked, task, by, tier, skip },
        blank,
      );
      if (result.outcome !== 'refused' || wanted !== undefined || !entryAt(journal.folder.path('')))
        return { id, ...result };
    }
    throw new Error('Run ids never run out.');
  }

  async execute(id: string, command: AgentCommand | ReviewerCommand): Promise<Result> {
    requireCommand(command);
    const journal = this.journal(id);
    return this.perform(journal, command, await this.open(journal));
  }

  /** Takes in one comment from the tracker. */
  async comment(id: string, comment: Comment): Promise<Result> {
    requireComment(comment);
    const journal = this.journal(id);
    return this.perform(journal, { kind: 'comment', comment }, await this.open(journal));
  }

  /** Does what is pending: unfinished file work, the tracker's new comments, and effects that failed. */
  async advance(id: string): Promise<Result> {
    const journal = this.journal(id);
    const { state } = await this.open(journal);
    const entries: Entry[] = [];
    // An outage shows as degraded effects; the comments wait for the next time.
    const comments = state.tracked ? await this.tracker?.comments(id).catch(() => []) : [];
    for (const comment of comments ?? []) {
      if (!state.comments.has(comment.id)) entries.push(...(await this.comment(id, comment)).entries);
    }
    return accepted([...entries, ...(await this.deliver(journal, await journal.read()))]);
  }

  /** Writes a file for the agent, if the guard allows it. */
  async write(id: string, path: string, content: string | Uint8Array): Promise<Result> {
    const journal = this.journal(id);
    const run = await this.open(journal);
    const ruling = guard(this.project, run, this.gather(journal, run).look, path, Buffer.from(content));
    if ('refused' in ruling) return refused(ruling.refused);
    if (entryAt(ruling.file)?.isDirectory()) return refused(`Cannot write ${path}: it is a folder.`);
    try {
      journal.folder.replace(ruling.file, ruling.bytes);
      new FileWork(run, journal.folder).stampTicked(phaseOf(run.workflow, run.state.phase).ticks);
    } catch (error) {
      throw explained(error);
    }
    return accepted();
  }

  /** The agent's tools in the current phase. */
  async tools(id: string): Promise<ToolListing[]> {
    const { listTools } = await import('./tools.js');
    return listTools((await this.view(id)).facts);
  }

  async call(id: string, tool: string, args: unknown = {}): Promise<ToolResult> {
    const { callTool } = await import('./tools.js');
    const journal = this.journal(id);
    const run = await this.open(journal);
    const execute = async (command: AgentCommand): Promise<Result & { run: Run }> => ({
      ...(await this.perform(journal, command, run)),
      run: await journal.read(),
    });
    const access = { run, facts: this.gather(journal, run), execute, taskDocument: () => this.taskDocument(id) };
    return callTool(access, tool, args);
  }

  async taskDocument(id: string): Promise<string> {
    const { taskDocument } = await import('./task-document.js');
    const { run, facts } = await this.view(id);
    return taskDocument(run, facts, this.journal(id).folder);
  }

  async status(id: string): Promise<RunSummary> {
    const { run, facts } = await this.view(id);
    return summarize(run, facts);
  }

  async verify(id: string): Promise<Flaw[]> {
    const { run, facts } = await this.view(id);
    return flawsOf(run, facts);
  }

  async log(id: string): Promise<Entry[]> {
    await this.view(id);
    const log: Entry[] = [];
    await this.journal(id).entries((entries) => log.push(...entries));
    return log;
  }

  /** Every run. A damaged one is listed as that, and hides no other. */
  async list(): Promise<RunListing[]> {
    const listing: RunListing[] = [];
    for (const id of await this.store.list()) {
      try {
        const { workflow, state } = await this.journal(id).read();
        listing.push({
          id,
          status: state.status,
          phase: state.phase ?? null,
          workflow: workflow.name,
          task: state.task,
        });
      } catch (cause) {
        const error = explained(cause);
        if (!(error instanceof RunthroughError)) throw error;
        listing.push({ id, status: 'damaged', error: error.message });
      }
    }
    return listing;
  }

  private journal(id: string): Journal {
    requireRunId(id);
    const journal = this.journals.get(id) ?? new Journal(id, this.store, new RunFolder(this.project, id));
    this.journals.set(id, journal);
    return journal;
  }

  private gather(journal: Journal, run: Run): Gathering {
    return new Gathering(run, journal.folder, this.edges);
  }

  /** The run, ready for a command. */
  private async open(journal: Journal): Promise<Run> {
    try {
      return await journal.settle(await journal.read());
    } catch (error) {
      throw explained(error, 'Nothing was recorded, and the run is intact.');
    }
  }

  /** The run, to be looked at. That must work on a full or read-only disk too. */
  private async view(id: string): Promise<{ run: Run; facts: Gathering }> {
    const journal = this.journal(id);
    const known = await journal.read();
    const run = await journal.settle(known).catch((error) => {
      if (systemCode(error) === undefined) throw error;
      return known;
    });
    return { run, facts: this.gather(journal, run) };
  }

  private async perform(journal: Journal, command: Command, run: Run): Promise<Result> {
    if ('by' in command && isInsideCommand(this.project)) {
      return refused("A reviewer's command cannot come from a process that one of this project's gates started.");
    }
    if (hasLongText(command))
      return refused(`A text is over the limit of ${LIMITS.textLength} characters. Shorten it.`, true);
    const result = await this.record(journal, command, run).catch((error) => {
      throw explained(error, 'Nothing was recorded, and the run is intact.');
    });
    if (result.outcome === 'refused') return result;
    try {
      return {
        ...result,
        entries: [...result.entries, ...(await this.deliver(journal, await journal.settle(journal.latest)))],
      };
    } catch (error) {
      throw explained(error, 'The command itself was recorded; the next one finishes its work.');
    }
  }

  /** Decides and appends. No lock is held while facts are gathered, so a slow gate holds up nobody. */
  private async record(journal: Journal, command: Command, first: Run): Promise<Result> {
    for (let run = first, facts = this.gather(journal, run); ; ) {
      const { workflow, state } = run;
      const verdict = await facts.ask(() => decide(workflow, state, command, facts));
      if (verdict.outcome === 'refused') return refused(verdict.reason, verdict.usage);
      const { outcome, entries } = verdict;
      if (entries.length === 0) return accepted();

      // A run's folder comes into being with its ledger, so the first command's copies follow it.
      if (state.seq === 0) this.project.prepareFor(workflow.artifacts_dir);
      else facts.storeCopies();
      if (await journal.append(workflow, entries, verdict.state)) {
        if (state.seq === 0) facts.storeCopies();
        return { outcome, entries, reasons: outcome === 'blocked' ? verdict.reasons : [] };
      }

      if (state.seq === 0) return refused(`A run "${state.id}" exists already. Give this one another id.`);
      run = await this.open(journal);
      if (run.state.movedAt === state.movedAt) facts.forgetFiles();
      else if (TIMELESS.has(command.kind)) facts = this.gather(journal, run);
      else
        return refused(`Another command got there first. The run is now ${run.state.status}, at ${run.state.phase}.`);
    }
  }

  /** Under a lock of its own, so that two processes neither post twice nor send labels out of order. */
  private async deliver(journal: Journal, run: Run): Promise<Entry[]> {
    const { tracker } = this;
    if (!tracker || !owesEffects(run)) return [];
    return journal.folder.locked('effects', async () => {
      const entries: Entry[] = [];
      for await (const report of deliverEffects(tracker, await journal.read())) {
        entries.push(...(await this.record(journal, report, journal.latest)).entries);
      }
      return entries;
    });
  }
}

function hasLongText(value: unknown): boolean {
  if (typeof value === 'string') return value.length > LIMITS.textLength;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLongText);
}
