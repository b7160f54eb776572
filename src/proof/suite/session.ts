import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { maskerFor } from '../../base/text/secrets.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, editTree } from '../../checkout/git/trees.js';
import { FileAccessRules } from '../../runtime/guard/project-access.js';
import { captureCommit, captureWorkingTree, withSubmodules } from '../change/capture.js';
import { CodeChange } from '../change/change.js';
import { roleOf } from '../change/roles.js';
import { type TreeFiles, TreeReader } from '../change/tree-files.js';
import { ProofCache } from '../environment/cache.js';
import { DependencyResolver } from '../environment/dependencies.js';
import type { ProofInput } from '../job.js';
import type { ReportedTest } from '../runners/types.js';
import { byId, failuresOf, isBroken, withoutFlakes } from './results.js';
import { SuiteExecutor, type SuiteRun, type TestSubset, type TestTarget } from './test-runner.js';

/** A run whose failures a second run has confirmed, and the tests that turned out to be flaky. */
export interface ConfirmedRun {
  run: SuiteRun;
  flaky: ReportedTest[];
}

/** Gives `work` the tree of the working files. Nothing that it makes reaches the repository. */
export function withWorkingTree<T>(
  job: ProofInput,
  work: (repository: GitRepository, tree: string) => Promise<T>,
): Promise<T> {
  return withSubmodules(job.files.repository, job.files).withTemporaryObjects(async (repository) =>
    work(repository, await captureWorkingTree(repository, job.files, job.isExcluded)),
  );
}

/** The trees, dependencies and test runs of one proof. */
export class ProofSession {
  readonly cache: ProofCache;
  readonly resolver: DependencyResolver;
  private readonly runner: SuiteExecutor;
  private hasRunNewCode = false;
  private isBaselineFresh = false;

  private constructor(
    readonly job: ProofInput,
    readonly reader: TreeReader,
    readonly old: TreeFiles,
    readonly now: TreeFiles,
    folder: string,
  ) {
    this.cache = new ProofCache(job.env, job.scope.cacheName);
    this.resolver = new DependencyResolver(job, reader, this.cache, old);
    this.runner = new SuiteExecutor(job, reader, this.cache, folder);
  }

  static async with<T>(
    job: ProofInput,
    repository: GitRepository,
    now: string,
    work: (session: ProofSession) => Promise<T>,
  ): Promise<T> {
    const reader = new TreeReader(repository);
    const committed = await captureCommit(repository, job.base, now, job.isExcluded);
    const old = await withStartingTests(job, repository, committed);
    const folder = temporaryFolder('proof');
    try {
      return await work(new ProofSession(job, reader, await reader.open(old), await reader.open(now), folder));
    } finally {
      removeFolder(folder);
    }
  }

  /** The difference between the old and the new tree. For `isKnownTest`, see `roleOf`. */
  change(isKnownTest?: (path: string) => boolean): Promise<CodeChange> {
    const { reader, old, now, job } = this;
    return CodeChange.between(reader, old, now, (path) => roleOf(path, job.settings.tests, isKnownTest));
  }

  /** A value without the secrets that the tests may have printed. */
  async masked<T>(value: T): Promise<T> {
    return maskerFor(...(await new FileAccessRules(this.job.scope, this.job.env).secretSources()))(value);
  }

  /** The old or the new suite, with its dependencies installed. Throws `SetupFailure`. */
  async suiteOf(side: 'old' | 'new'): Promise<TestTarget> {
    const files = side === 'old' ? this.old : this.now;
    const commands = await this.job.commandsIn(files, side);
    return { tree: files.tree, command: commands.tests, dependencies: await this.resolver.resolve(files, commands) };
  }

  run(step: string, suite: TestTarget, subset?: TestSubset, timeout?: number): Promise<SuiteRun> {
    this.job.onProgress?.(step);
    this.hasRunNewCode ||= suite.tree !== this.old.tree;
    return this.runner.run(suite, subset, timeout);
  }

  /** Runs the whole suite again if a failure matters. A test that depends on order would pass if it ran alone. */
  async runTwiceIf(
    step: string,
    suite: TestTarget,
    matters: (run: SuiteRun) => boolean,
    timeout?: number,
  ): Promise<ConfirmedRun> {
    const run = await this.run(step, suite, undefined, timeout);
    if ('error' in run.result || !matters(run)) return { run, flaky: [] };
    return withoutFlakes(run, await this.run(`${step}, again`, suite, undefined, timeout));
  }

  async baseline(suite: TestTarget, isFresh = false): Promise<ConfirmedRun> {
    const { scope, env, settings } = this.job;
    const key = [
      suite.tree,
      suite.command,
      suite.dependencies.key,
      scope.settings,
      scope.isOff,
      settings.junit,
      env.PATH,
      process.version,
      packageManifest().version,
    ];
    const known = isFresh ? undefined : this.cache.find<ConfirmedRun>('baseline', key);
    if (known) return known.value;
    this.isBaselineFresh = true;
    const hasFailures = (run: SuiteRun): boolean => failuresOf(run).length > 0;
    const baseline = await this.runTwiceIf('Running the tests before the change', suite, hasFailures);
    if (!this.hasRunNewCode) await this.runner.keepBuild();
    if (!isBroken(baseline.run)) await this.cache.add('baseline', key, () => baseline);
    return baseline;
  }

  /** A failure in a cached baseline may have had a cause that is gone, such as a database that was down. */
  async recheck(suite: TestTarget, baseline: ConfirmedRun, relied: ReportedTest[]): Promise<ConfirmedRun> {
    if (this.isBaselineFresh || relied.length === 0) return baseline;
    const subset = { tests: relied, known: baseline.run.tests, byName: true };
    const again = byId(await this.run('Checking the tests that failed before the change', suite, subset));
    return relied.every(({ id }) => again.get(id)?.outcome === 'failed') ? baseline : this.baseline(suite, true);
  }
}

/** Tests that a person had written and not committed when the run began are old tests too. */
async function withStartingTests(
  { start, base, settings, isExcluded }: ProofInput,
  repository: GitRepository,
  old: string,
): Promise<string> {
  const changes = start?.tree ? await diffTrees(repository, base, start.tree) : [];
  const tests = changes.filter(
    ({ path, after }) => after && !isExcluded(path) && roleOf(path, settings.tests) === 'test',
  );
  return editTree(repository, old, tests);
}
