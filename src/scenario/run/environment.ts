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
import type { Entry } from '../../engine/entries.js';
import type { CommandResult } from '../../engine/facts.js';
import type { RuntimeOptions } from '../../runtime/options.js';
import type { Result } from '../../runtime/result.js';
import { Runtime } from '../../runtime/runtime.js';
import { openStateDir } from '../../store/file/location.js';
import { MemoryRunStore } from '../../store/memory/memory-store.js';
import type { RunStore } from '../../store/run-store.js';
import { artifactsOf, labelsOf } from '../../workflow/workflow.js';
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

/** A temporary project and the real Runtime, with a fake tracker, a fake clock and scripted command results. */
export class ScenarioEnvironment {
  readonly root: string;
  readonly tracker: MemoryTracker;
  readonly results = new Map<string, CommandResult>();
  /** Commands that were asked for while they had no result. */
  readonly unscripted: string[] = [];
  runtime: Runtime;
  onCommand?: (entries: Entry[]) => void;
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
    this.env = { ...(options.runsCommands && process.env), ...isolatedGitEnv(this.root) };
    // The state folder's location depends on whether the project is a repository, which it is about to become.
    if (scenario.project !== undefined) makeFolder(join(this.root, '.git'));
    this.project = new Project(this.root, openStateDir(this.root, this.env), this.env, scratchDurability());
    this.store = options.runsCommands || options.tape || options.storesFiles ? undefined : new MemoryRunStore();
    this.tracker = new MemoryTracker(RUN, labelsOf(scenario.workflow), this.clock);
    this.runtime = this.newRuntime();
  }

  /** Who starts the run, and gives each reviewer's step that names no author. */
  get reviewer(): string {
    return this.scenario.reviewers[0] ?? DEFAULT_REVIEWER;
  }

  async start(): Promise<Result> {
    const { workflow, task, tier, skip } = this.scenario;
    await this.setUp();
    const by = { name: this.reviewer, atTerminal: true };
    return this.runtime.start(workflow, { id: RUN, task, tier, skip, by });
  }

  /** A new reader of the run's artifacts, with nothing cached. */
  artifacts(): ArtifactReader {
    return new ArtifactReader(this.project, this.scenario.workflow, RUN);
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
  observe(entries: Entry[]): StepTrace {
    const labels = this.tracker.currentLabels;
    if (!entries.some(({ event }) => event === 'phase.entered' || event === 'run.completed'))
      return { entries, labels };
    const { workflow } = this.scenario;
    const files = this.artifacts().under(workflow.phases.flatMap(artifactsOf));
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
  locate(path: string): string {
    const written = this.project.locate(path);
    const real = realTarget(resolveUnicodePath(written) ?? written);
    if (within(this.root, real) !== undefined) return real;
    throw new RunthroughError('usage', `${path} leaves the project through a symbolic link. Use another path.`);
  }

  edit(path: string, bytes: Buffer): void {
    const file = this.locate(path);
    makeFolder(dirname(file));
    writeFileSync(file, bytes);
  }

  remove(path: string): void {
    const file = join(this.locate(dirname(path)), basename(path));
    const found = entryAt(file) ? file : resolveUnicodePath(file);
    if (found === undefined) throw new RunthroughError('usage', `There is no ${path} to remove. Check its name.`);
    rmSync(found, { recursive: true });
  }

  dispose(): void {
    removeFolder(this.root);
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
    const onCommand = (_: string, entries: Entry[]): void => this.onCommand?.(entries);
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
