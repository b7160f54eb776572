import { cpSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { scratchDurability } from '../../base/durability.js';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, removeFolder, resolveUnicodePath } from '../../base/fs/files.js';
import { INTERNAL_FOLDERS, realTarget, within } from '../../base/fs/paths.js';
import { ramTmpDir } from '../../base/fs/ram-tmpdir.js';
import { git } from '../../base/process/git.js';
import { ArtifactReader } from '../../checkout/artifacts/reader.js';
import { Project } from '../../checkout/project.js';
import type { Entry, PlannedChild } from '../../engine/entries.js';
import type { CommandResult } from '../../engine/facts.js';
import type { RuntimeOptions } from '../../runtime/options.js';
import type { Result } from '../../runtime/result.js';
import { Runtime } from '../../runtime/runtime.js';
import { openStateDir } from '../../store/file/location.js';
import { MemoryRunStore } from '../../store/memory/memory-store.js';
import type { RunStore } from '../../store/run-store.js';
import { hasChildren } from '../../workflow/children.js';
import { artifactsOf, labelsOf, type Workflow } from '../../workflow/workflow.js';
import { childAt } from '../child-address.js';
import { RUN, type ScenarioSetup, type ScenarioStep } from '../scenario.js';
import { DEFAULT_REVIEWER } from '../schema.js';
import type { StepTrace } from '../trace.js';
import { MemoryTracker } from './memory-tracker.js';

const EPOCH = Date.UTC(2000, 0, 1);

/** Which parts of an environment are real, and where it keeps its files. */
export interface EnvironmentOptions extends Pick<RuntimeOptions, 'tape' | 'onCondition'> {
  /** Runs commands in place of their scripted results, if the scenario has a project. */
  runsCommands?: boolean;
  /** Allows a RAM-backed folder. Only for a project that no program works in and nobody inspects afterwards. */
  inRam?: boolean;
  /** Stores the run in files and not in memory, as `runsCommands` and `tape` also do. */
  storesFiles?: boolean;
}

/** What a child run has recorded since it was last looked at. */
export interface ChildEntries {
  id: string;
  workflow: Workflow;
  entries: Entry[];
}

/** A temporary project and the real Runtime, with a fake tracker, a fake clock and scripted command results. */
export class ScenarioEnvironment {
  readonly root: string;
  readonly tracker: MemoryTracker;
  readonly results = new Map<string, CommandResult>();
  /** Commands that were asked for while they had no result. */
  readonly unscripted: string[] = [];
  runtime: Runtime;
  onCommand?: (id: string, entries: Entry[]) => void;
  /** Whether the workflow starts child runs, so that a command on one run may add to another's ledger. */
  readonly hasFamily: boolean;
  /** The runs that have new entries, and how far each run's have been taken. */
  private readonly changed = new Set<string>();
  private readonly taken = new Map<string, number>();
  private readonly env: NodeJS.ProcessEnv;
  private readonly project: Project;
  /** Absent where other processes must be able to read the run. */
  private readonly store?: RunStore;
  private seconds = 0;
  private readonly clock = (): Date => new Date(EPOCH + 1000 * this.seconds++);

  constructor(
    readonly scenario: ScenarioSetup,
    private readonly options: EnvironmentOptions = {},
  ) {
    const parent = options.inRam && scenario.project === undefined ? ramTmpDir() : tmpdir();
    this.root = realpathSync.native(mkdtempSync(join(parent, 'runthrough-')));
    this.hasFamily = scenario.workflow.phases.some(hasChildren);
    this.env = {
      ...(options.runsCommands && process.env),
      ...isolatedGitEnv(this.root),
      ...(this.hasFamily && { XDG_STATE_HOME: this.worktrees }),
    };
    // The state folder's location depends on whether the project is a repository, which it is about to become.
    if (scenario.project !== undefined) makeFolder(join(this.root, '.git'));
    this.project = new Project(this.root, openStateDir(this.root, this.env), this.env, scratchDurability());
    this.store = options.runsCommands || options.tape || options.storesFiles ? undefined : new MemoryRunStore();
    this.tracker = new MemoryTracker(RUN, labelsOf(scenario.workflow), this.clock);
    this.runtime = this.newRuntime();
  }

  /** Holds the worktrees of children. */
  private get worktrees(): string {
    return `${this.root}-worktrees`;
  }

  /** Who starts the run, and gives each reviewer's step that names no author. */
  get reviewer(): string {
    return this.scenario.reviewers[0] ?? DEFAULT_REVIEWER;
  }

  async start(): Promise<Result> {
    const { workflow, task, tier, inputs, skip } = this.scenario;
    await this.setUp();
    const by = { name: this.reviewer, atTerminal: true };
    return this.runtime.start(workflow, { id: RUN, task, tier, inputs, skip, by });
  }

  /** The id of the run at an address: the latest child of that name. Throws if it has not started. */
  async runAt(address?: string): Promise<string> {
    const id = await this.plannedAt(address);
    if (id === RUN || (id !== undefined && (await this.runtime.has(id)))) return id;
    throw new RunthroughError(
      'usage',
      `The child ${address} ${id === undefined ? 'is not among those that the run has had' : 'waits for its turn'}.`,
    );
  }

  private async plannedAt(address?: string): Promise<string | undefined> {
    let id: string | undefined = RUN;
    for (const { phase, name } of childAt(this.scenario.workflow, address)?.steps ?? []) {
      if (id === undefined || !(await this.runtime.has(id))) return undefined;
      const handle = this.runtime.handle(id);
      const earlier = async (): Promise<PlannedChild[]> =>
        (await handle.entriesSince(0)).flatMap((entry) =>
          entry.event === 'children.started' && entry.phase === phase ? entry.children : [],
        );
      const children = (await handle.open()).state.phases.get(phase)?.children ?? (await earlier());
      id = children.findLast((child) => child.name === name)?.id;
    }
    return id;
  }

  /** The entries since the last call: the top run's, and those of each child that has any. */
  async takeEntries(): Promise<{ entries: Entry[]; children: ChildEntries[] }> {
    const all: ChildEntries[] = [];
    for (const id of (await this.runtime.has(RUN)) ? new Set([RUN, ...this.changed]) : []) {
      const handle = this.runtime.handle(id);
      const { workflow, state } = await handle.read();
      const since = this.taken.get(id) ?? 0;
      all.push({ id, workflow, entries: state.seq > since ? await handle.entriesSince(since) : [] });
      this.taken.set(id, state.seq);
    }
    this.changed.clear();
    return { entries: all[0]?.entries ?? [], children: all.slice(1) };
  }

  /** A new reader of a run's artifacts, with nothing cached. */
  artifacts(id = RUN): ArtifactReader {
    return new ArtifactReader(this.projectOf(id), this.workflowOf(id), id);
  }

  /** A child's is as it is pinned. */
  workflowOf(id: string): Workflow {
    return id === RUN ? this.scenario.workflow : this.runtime.handle(id).latest.workflow;
  }

  private projectOf(id: string): Project {
    return id === RUN ? this.project : this.runtime.handle(id).project;
  }

  /** Copies in the scenario's project, and commits it. */
  private async setUp(): Promise<void> {
    const { project } = this.scenario;
    if (project === undefined) return;
    const filter = (path: string): boolean => !INTERNAL_FOLDERS.includes(basename(path));
    cpSync(realpathSync.native(project), this.root, { recursive: true, verbatimSymlinks: true, filter });
    await git(this.root, ['init', '--quiet', '--template=', '--initial-branch=main'], this.env);
    await git(this.root, ['add', '--all'], this.env);
    await git(this.root, ['commit', '--quiet', '--allow-empty', '--message=Begin the scenario'], this.env);
  }

  /** What a step caused, with what can be seen from outside the Runtime after it. */
  observe(entries: Entry[], id = RUN): StepTrace {
    const labels = this.tracker.currentLabels;
    if (!entries.some(({ event }) => event === 'phase.entered' || event === 'run.completed'))
      return { entries, labels };
    const files = this.artifacts(id).under(this.workflowOf(id).phases.flatMap(artifactsOf));
    return { entries, labels, artifacts: files.map(({ path, lockHash }) => ({ path, hash: lockHash })) };
  }

  scriptCommand({
    name,
    proof,
    exit = proof && Number(proof.verdict === 'failed'),
    error = '',
    output = '',
  }: ScenarioStep<'command'>['value']): void {
    this.results.set(name, exit === undefined ? { error, output } : { exit, output, proof });
  }

  restart(): void {
    this.runtime = this.newRuntime();
  }

  /** The real location of a project path. Throws if a symbolic link leads out of the project. */
  locate(path: string, id = RUN): string {
    const written = this.projectOf(id).locate(path);
    const real = realTarget(resolveUnicodePath(written) ?? written);
    if ([this.root, this.projectOf(id).root].some((root) => within(root, real) !== undefined)) return real;
    throw new RunthroughError('usage', `${path} leaves the project through a symbolic link. Use another path.`);
  }

  edit(path: string, bytes: Buffer, id = RUN): void {
    const file = this.locate(path, id);
    makeFolder(dirname(file));
    writeFileSync(file, bytes);
  }

  remove(path: string, id = RUN): void {
    const file = join(this.locate(dirname(path), id), basename(path));
    const found = entryAt(file) ? file : resolveUnicodePath(file);
    if (found === undefined) throw new RunthroughError('usage', `There is no ${path} to remove. Check its name.`);
    rmSync(found, { recursive: true });
  }

  dispose(): void {
    removeFolder(this.root);
    if (this.hasFamily) removeFolder(this.worktrees);
  }

  private newRuntime(): Runtime {
    const { root, tracker, clock, env } = this;
    const { reviewers, extensions } = this.scenario;
    const scripted = async (name: string): Promise<CommandResult> => {
      const result = this.results.get(name);
      if (!result) this.unscripted.push(name);
      return result ?? { error: 'has no result in this scenario', output: '' };
    };
    const { runsCommands: live, tape = false, onCondition } = this.options;
    const runCommand = live && this.scenario.project !== undefined ? undefined : scripted;
    const onCommand = (id: string, entries: Entry[]): void => {
      this.changed.add(id);
      this.onCommand?.(id, entries);
    };
    const deps = { reviewers, tracker, extensions, clock, runCommand, onCommand, onCondition };
    return new Runtime({ root, env, store: this.store, scratch: true, tape, offline: true, ...deps });
  }
}

/** Variables that keep git from this machine's settings and clock, and from starting a program that a fixture names. */
function isolatedGitEnv(root: string): NodeJS.ProcessEnv {
  const settings = { 'core.fsmonitor': 'false', 'core.hooksPath': devNull, 'maintenance.auto': 'false' };
  const identity = { NAME: 'Scenario', EMAIL: 'scenario@localhost', DATE: new Date(EPOCH).toISOString() };
  return Object.fromEntries([
    ['PATH', process.env.PATH],
    ['GIT_CEILING_DIRECTORIES', dirname(root)],
    ['GIT_CONFIG_NOSYSTEM', '1'],
    ['GIT_CONFIG_COUNT', String(Object.keys(settings).length)],
    ...Object.entries(settings).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
    ...Object.entries(identity).flatMap(([key, value]) => [
      [`GIT_AUTHOR_${key}`, value],
      [`GIT_COMMITTER_${key}`, value],
    ]),
  ]);
}
