import { delimiter, isAbsolute, join, posix, resolve } from 'node:path';
import { entryAt, makeFolder, removeFolder } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import type { ProcessResult } from '../../base/process/run.js';
import type { FileRule } from '../../sandbox/types.js';
import { commandOf, type NamedCommand } from '../../workflow/workflow.js';
import type { TreeReader } from '../change/tree-files.js';
import type { ProofCache } from '../environment/cache.js';
import { CleanCopy, exitedWithZero, openedFiles } from '../environment/clean-copy.js';
import { copyFolder } from '../environment/copy-folder.js';
import { type ResolvedDependencies, SetupFailure } from '../environment/dependencies.js';
import { ecosystemOf } from '../environment/installed.js';
import type { ProofInput } from '../job.js';
import { instrument, MAX_SELECTED_NAMES } from '../runners/instrument.js';
import { REPORTS } from '../runners/protocol.js';
import { readReports, type SuiteResults } from '../runners/read-reports.js';
import type { ReportedTest, TestSelection } from '../runners/types.js';

/** Where the sandbox shows the compilers' caches. A path that changed would make them useless. */
const BUILD = '/tmp/.runthrough-build';

/** For each compiled language: its manifest, and the commands that check for its downloads and that fetch them. */
const DOWNLOADS = [
  [
    'go.sum',
    commandOf(['go', 'mod', 'download'], '.', { GOPROXY: 'off' }),
    commandOf(['go', 'mod', 'download'], '.', { GOFLAGS: '-modcacherw' }),
  ],
  [
    'Cargo.toml',
    commandOf(['cargo', 'fetch', '--offline']),
    commandOf(['cargo', 'fetch'], '.', { CARGO_NET_RETRY: '0' }),
  ],
] as const;

/** A tree, with the command and the dependencies that test it. */
export interface TestTarget {
  tree: string;
  command: NamedCommand;
  dependencies: ResolvedDependencies;
}

/** The outcome of one run of a test command. */
export type SuiteRun = SuiteResults & { result: ProcessResult; seconds: number };

/** The tests to run, among all that the suite is known to have. */
export interface TestSubset {
  tests: ReportedTest[];
  known: ReportedTest[];
  /** Whether the other tests in their files can be left out too. */
  byName: boolean;
}

/** Runs suites, one at a time, each in a clean copy. */
export class SuiteExecutor {
  private readonly copy: CleanCopy;
  private readonly build: string;
  private readonly tried = new Set<string>();
  private isPrepared = false;

  /** `folder` is a temporary one of its own. */
  constructor(
    private readonly job: ProofInput,
    private readonly reader: TreeReader,
    private readonly cache: ProofCache,
    private readonly folder: string,
  ) {
    this.copy = new CleanCopy(job, reader.repository, folder);
    this.build = join(folder, 'build');
  }

  async run(suite: TestTarget, subset?: TestSubset, timeout = suite.command.timeout): Promise<SuiteRun> {
    const { copy, job } = this;
    const { dependencies, command } = suite;
    const files = await this.reader.open(suite.tree);
    await this.prepare(suite);
    await copy.checkOut(suite.tree, [...dependencies.packages, ...openedFiles(job)]);
    for (const { path, source } of dependencies.extras)
      if (copy.hasRealParent(path) && !entryAt(join(copy.folder, path))) copyFolder(source, join(copy.folder, path));

    const started = performance.now();
    const isUntrusted = dependencies.installsEachTime;
    const temporary = [this.folder];
    let failedBuild: ProcessResult | undefined;
    for (const build of dependencies.builds) {
      const result = await copy.run(build, {}, { kind: isUntrusted ? 'setup' : 'tests', isUntrusted, temporary });
      if (isUntrusted && !exitedWithZero(result))
        failedBuild = { ...result, output: `${new SetupFailure(build, result).message}\n${result.output}` };
    }
    const tools = join(this.folder, 'tools');
    removeFolder(tools);
    const selection = subset && this.selectionOf(subset);
    const own = this.environmentOf(suite);
    const { argv, env } = instrument(tools, { argv: command.argv, env: { ...job.env, ...own } }, selection);
    const rules: FileRule[] = [
      { path: tools, access: 'read' },
      { path: join(tools, REPORTS), access: 'write' },
      { path: BUILD, access: 'write', source: this.build },
    ];
    const options = { kind: 'tests', isUntrusted, files: rules, temporary } as const;
    const result = failedBuild ?? (await copy.run({ ...command, argv, timeout }, { ...own, ...env }, options));
    const seconds = (performance.now() - started) / 1000;

    const fromTop = (path: string): string => within(copy.top, resolve(copy.top, command.cwd, path)) ?? path;
    const results = await readReports(join(tools, REPORTS), { files, fromTop }, (hasReports) =>
      this.junitFiles(hasReports),
    );
    const left = new Set(selection?.otherFiles.map(fromTop));
    return { ...results, tests: results.tests.filter(({ file = '' }) => !left.has(file)), result, seconds };
  }

  /** Keeps the compilers' caches for later proofs. Call it only before any new code has run. */
  async keepBuild(): Promise<void> {
    if (!['go', 'cargo'].some((name) => entryAt(join(this.build, name)))) return;
    await this.cache.add('build', this.job.scope.isOff, (folder) => {
      copyFolder(this.build, join(folder, 'files'));
      return true;
    });
  }

  private async prepare({ tree, command }: TestTarget): Promise<void> {
    if (!this.isPrepared) {
      makeFolder(this.build);
      const kept = this.cache.find('build', this.job.scope.isOff);
      if (kept) copyFolder(join(kept.folder, 'files'), this.build);
    }
    this.isPrepared = true;
    if (this.job.scope.isOff) return;
    const files = await this.reader.open(tree);
    for (const [manifest, check, fetch] of DOWNLOADS) {
      if (!files.has(posix.join(command.cwd, manifest))) continue;
      const key = files.matching(/(^|\/)(go\.(mod|sum)|Cargo\.(toml|lock))$/).map((path) => files.entries.get(path));
      if (this.tried.has(JSON.stringify(key)) || this.cache.find('downloads', key)) continue;
      this.tried.add(JSON.stringify(key));
      await this.copy.checkOut(tree);
      const succeeds = async (step: NamedCommand, kind: 'tests' | 'setup'): Promise<boolean> => {
        const result = await this.copy.run({ ...step, cwd: command.cwd }, {}, { kind, temporary: [this.folder] });
        return exitedWithZero(result);
      };
      if ((await succeeds(check, 'tests')) || (await succeeds(fetch, 'setup')))
        await this.cache.add('downloads', key, () => true);
      // A partial download would hide the user's own cache, which may be enough. If not, the tests show what is missing.
      else removeFolder(join(this.cache.folder, 'trusted'));
    }
  }

  private environmentOf({ command, dependencies }: TestTarget): NodeJS.ProcessEnv {
    const { isOff } = this.job.scope;
    const { top, folder } = this.copy;
    const cwd = join(top, command.cwd);
    const environments = ['.venv', 'venv'].flatMap((name) => [posix.join(command.cwd, name), name]);
    const environment = environments.find((path) => entryAt(join(folder, path)));
    const hasPython = dependencies.packages.some(({ path }) => ecosystemOf(path) === 'python');
    const given = { ...this.job.env, ...command.env };
    const pythonPath = [
      ...(given.PYTHONPATH?.split(delimiter) ?? []).map((path) => (isAbsolute(path) ? path : join(cwd, path))),
      // An editable install leads to the folder in which it was made.
      ...(isOff && hasPython ? [join(cwd, 'src'), cwd] : []),
    ];
    return {
      ...command.env,
      PATH: [...(environment ? [join(top, environment, 'bin')] : []), given.PATH].join(delimiter),
      PYTHONPATH: pythonPath.join(delimiter) || undefined,
      CARGO_TARGET_DIR: join(isOff ? this.build : BUILD, 'cargo'),
      ...(!isOff && { GOCACHE: join(BUILD, 'go'), CARGO_NET_OFFLINE: 'true' }),
    };
  }

  private selectionOf({ tests, known, byName }: TestSubset): TestSelection | undefined {
    const filesOf = (some: ReportedTest[]): string[] => [
      ...new Set(some.flatMap(({ file }) => (file ? join(this.copy.top, file) : []))),
    ];
    if (tests.length === 0 || tests.some(({ file }) => file === undefined)) return undefined;
    const files = filesOf(tests);
    const hasNames = byName && tests.length <= MAX_SELECTED_NAMES && tests.every(({ names }) => names.length > 0);
    const neighbours = byName ? tests : known.filter(({ file }) => tests.some((one) => one.file === file));
    return {
      files,
      otherFiles: filesOf(known).filter((file) => !files.includes(file)),
      names: hasNames ? tests.map(({ names }) => names) : undefined,
      goTests: [...new Set(neighbours.flatMap(({ file, names }) => (file?.endsWith('.go') && names[0]) || []))],
    };
  }

  private async junitFiles(hasReports: boolean): Promise<{ files: string[]; areNamed: boolean }> {
    const { junit } = this.job.settings;
    if (hasReports && !junit) return { files: [], areNamed: false };
    const root = within(this.reader.repository.root, this.job.scope.root) ?? '';
    const globs = junit?.map((glob) => posix.join(root, glob)) ?? ['**/*.xml'];
    const found = await this.copy.newFiles(globs.map((glob) => `:(glob)${glob}`));
    return { files: found.map((path) => join(this.copy.folder, path)), areNamed: junit !== undefined };
  }
}
