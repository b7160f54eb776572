import { basename, join, posix } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, listFolder, readIfFile } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget } from '../../base/fs/paths.js';
import type { ProcessResult } from '../../base/process/run.js';
import { diffTrees, editTree } from '../../checkout/git/trees.js';
import { describeCommand, type NamedCommand } from '../../workflow/workflow.js';
import type { TreeFiles, TreeReader } from '../change/tree-files.js';
import type { ProofCommands, ProofInput } from '../job.js';
import type { CacheEntry, ProofCache } from './cache.js';
import { CleanCopy, type CopyMount, exitedWithZero } from './clean-copy.js';
import { copyFolder } from './copy-folder.js';
import {
  declaredDependencies,
  lockedSetup,
  mayNeed,
  npmInstall,
  ownInstallScripts,
  SETUP_INPUTS,
  setupInputs,
  unusedLocks,
} from './implied-setup.js';
import {
  copyOfPinned,
  type Ecosystem,
  ecosystemOf,
  fingerprintOf,
  installedFolders,
  type PackageHashes,
} from './installed.js';
import { pipInstall } from './python.js';

/** The packages, generated files and build commands that the tests of one tree need. */
export interface ResolvedDependencies {
  /** A cache key, which is equal for equal dependencies. */
  key: unknown;
  packages: CopyMount[];
  /** Other files that the set-up made. Each run gets a copy. */
  extras: CopyMount[];
  /** Run before the tests in each copy, because what they build depends on the code. */
  builds: NamedCommand[];
  /** Whether `builds` is the whole set-up. */
  installsEachTime?: boolean;
  /** What a person should know about where the packages came from. */
  notes: string[];
}

const USES_INSTALLED =
  'The packages that are installed were used as they are. With a lock file or commands.setup, they would be installed afresh.';

/** How npm, pnpm, Yarn, pip, uv and Poetry say that a registry did not answer, or answered with a fault of its own. */
const UNREACHABLE =
  /\b(ECONNREFUSED|ECONNRESET|ETIMEDOUT|EAI_AGAIN|E5\d\d|ERR_PNPM_FETCH_5\d\d)\b|after connection broken by|Max retries exceeded|error sending request|\b50[234] (Bad Gateway|Service Unavailable|Gateway Time)/;

/** A command that installs dependencies has failed. */
export class SetupFailure extends RunthroughError {
  constructor(
    { argv }: NamedCommand,
    readonly result: ProcessResult,
  ) {
    const name = argv[0] === 'sh' && argv[2]?.includes('-m pip') ? 'pip install' : describeCommand({ argv });
    super(
      'usage',
      `The set-up "${name}" ${'error' in result ? result.error : `failed with exit code ${result.exit}`}.`,
    );
  }

  /** Whether the network or a registry is at fault, and not the change. */
  get isUnreachable(): boolean {
    return UNREACHABLE.test(this.result.output);
  }
}

interface SetupOutput {
  packages: string[];
  extras: string[];
}

/** Files that a set-up leaves behind and that no test needs. */
const LEFTOVER = /(^|\/)(\.husky(\/|$)|__pycache__$|package-lock\.json$)/;
/** Generated files that depend only on the manifests, and so can be reused for every tree. */
const METADATA = /\.egg-info$|(^|\/)\.(pnp\.|yarn)/;

/** Gives each tree its dependencies, from a place that the agent could not have changed. */
export class DependencyResolver {
  constructor(
    private readonly job: ProofInput,
    private readonly reader: TreeReader,
    private readonly cache: ProofCache,
    /** The tree that no agent wrote. */
    private readonly old: TreeFiles,
  ) {}

  /** The checkout's packages that are to be used as they are, since no set-up gives them. */
  toPin(files: TreeFiles, commands: ProofCommands): string[] {
    const installed = installedFolders(this.job.files);
    if (this.job.settings.packages === 'installed') return installed;
    if (commands.setup) return [];
    return installed.filter((path) => this.locked(files, commands, ecosystemOf(path)).length === 0);
  }

  /** Installs a tree's dependencies, unless they are cached. Throws `SetupFailure`. */
  async resolve(files: TreeFiles, commands: ProofCommands): Promise<ResolvedDependencies> {
    const { start, settings, env } = this.job;
    const top = this.reader.repository.root;
    const pinned = start?.packages ?? this.toPin(files, commands).map((path) => fingerprintOf(top, path));
    const [steps, kept, seeds]: [NamedCommand[], PackageHashes[], PackageHashes[]] = [[], [], []];
    const given = settings.packages === 'installed' ? undefined : commands.setup;
    for (const ecosystem of ['node', 'python'] as const) {
      const own = pinned.filter(({ path }) => ecosystemOf(path) === ecosystem);
      const isSetUp = settings.packages !== 'installed' && !commands.setup;
      const locked = isSetUp ? this.locked(files, commands, ecosystem) : [];
      const isUnlocked = isSetUp && locked.length === 0 && (await this.lacksPackages(files, commands, ecosystem, own));
      const environment = own.find(({ path }) => posix.dirname(path) === commands.tests.cwd);
      steps.push(...locked);
      if (isUnlocked)
        steps.push(
          ecosystem === 'node'
            ? npmInstall(commands.tests.cwd)
            : await pipInstall(files, this.old, commands.tests.cwd, environment && basename(environment.path)),
        );
      if (isUnlocked && ecosystem === 'python' && environment) seeds.push(environment);
      if (locked.length === 0 && !isUnlocked && !given) kept.push(...own);
    }
    const made = await this.setUp(files, given ? [given] : steps, seeds, !given);
    const installed: CopyMount[] = [];
    for (const one of kept) installed.push({ path: one.path, source: await this.sourceOf(one) });
    return {
      ...made,
      key: [made.key, kept],
      packages: [...made.packages, ...installed],
      notes: [
        ...(settings.packages === 'installed' || commands.setup ? [] : unusedLocks(files, commands.tests, env)),
        ...(!start && kept.length > 0 ? [USES_INSTALLED] : []),
      ],
    };
  }

  private locked(files: TreeFiles, { tests }: ProofCommands, ecosystem: Ecosystem): NamedCommand[] {
    const installed = installedFolders(this.job.files).filter((path) => ecosystemOf(path) === ecosystem);
    return mayNeed(tests, ecosystem) ? lockedSetup(files, ecosystem, tests.cwd, installed, this.job.env) : [];
  }

  /** With no lock file: whether none are installed, or the run has changed which are wanted. */
  private async lacksPackages(
    files: TreeFiles,
    { tests }: ProofCommands,
    ecosystem: Ecosystem,
    own: PackageHashes[],
  ): Promise<boolean> {
    const { start } = this.job;
    if (!mayNeed(tests, ecosystem) || (ecosystem === 'node' && !files.has(posix.join(tests.cwd, 'package.json'))))
      return false;
    const declared = await declaredDependencies(files, ecosystem);
    if (declared === '') return false;
    if (ecosystem === 'node' ? own.length === 0 : start?.lacksEnvironment) return true;
    const known = start ? [this.old, ...(start.tree ? [await this.reader.open(start.tree)] : [])] : [files];
    return !(await Promise.all(known.map((one) => declaredDependencies(one, ecosystem)))).includes(declared);
  }

  /** Outside a run, a Python environment is used where it is. `node_modules` needs places for its tools' caches. */
  private async sourceOf(pinned: PackageHashes): Promise<string> {
    const top = this.reader.repository.root;
    if (!this.job.start && ecosystemOf(pinned.path) === 'python') return realTarget(join(top, pinned.path));
    const copy = await copyOfPinned(this.cache, top, pinned);
    if (copy !== undefined) return copy;
    throw new RunthroughError(
      'storage',
      `${pinned.path} has changed since the run began, and its copy is gone from the cache. Commit a lock file, or start a new run.`,
    );
  }

  private async setUp(
    files: TreeFiles,
    steps: NamedCommand[],
    seeds: PackageHashes[],
    isImplied: boolean,
  ): Promise<Omit<ResolvedDependencies, 'notes'>> {
    const [first] = steps;
    if (!first) return { key: null, packages: [], extras: [], builds: [] };
    const { repository } = this.reader;
    const inputs = await setupInputs(files, isImplied);
    const key = [steps, seeds, inputs, repository.root, this.job.scope.isOff, process.version];
    // The new code could patch a package from an install script, so the old code installs the new manifests if it can.
    const changes = await diffTrees(repository, this.old.tree, files.tree);
    const manifests = changes.filter(({ path }) => SETUP_INPUTS.test(path));
    const trusted = await editTree(repository, this.old.tree, manifests);
    const ownKey = [key, files.tree];
    const entry =
      this.cache.find<SetupOutput>('setup', key) ??
      this.cache.find<SetupOutput>('setup', ownKey) ??
      (await this.install(key, trusted, steps, seeds, false).catch((error) => {
        if (!(error instanceof SetupFailure) || trusted === files.tree || manifests.length === 0) throw error;
        return this.install(ownKey, files.tree, steps, seeds, true);
      }));
    const mounts = (paths: string[]): CopyMount[] =>
      paths.map((path) => ({ path, source: join(entry.folder, 'files', path) }));
    const packages = mounts(entry.value.packages);
    const { extras } = entry.value;
    const metadata = extras.filter((path) => METADATA.test(path));
    const hasBuilt = metadata.length < extras.length;
    if (!isImplied && (hasBuilt || packages.some(holdsOwnCode)))
      return { key: steps, packages: [], extras: [], builds: steps, installsEachTime: true };
    const builds = hasBuilt ? await ownInstallScripts(files, first.cwd) : [];
    return { key: basename(entry.folder), packages, builds, extras: mounts(builds.length > 0 ? metadata : extras) };
  }

  private install(
    key: unknown,
    tree: string,
    steps: NamedCommand[],
    seeds: PackageHashes[],
    isUntrusted: boolean,
  ): Promise<CacheEntry<SetupOutput>> {
    return this.cache.add('setup', key, async (folder) => {
      const copy = new CleanCopy(this.job, this.reader.repository, folder);
      await copy.checkOut(tree);
      for (const seed of seeds) copyFolder(await this.sourceOf(seed), join(copy.folder, seed.path));
      for (const step of steps) {
        this.job.onProgress?.('Installing dependencies');
        const result = await copy.run(step, {}, { kind: 'setup', isUntrusted, temporary: [folder] });
        if (!exitedWithZero(result)) throw new SetupFailure(step, result);
      }
      const made = (await copy.newFiles([], true)).filter((path) => !LEFTOVER.test(path));
      await copy.removeTree();
      const isPackages = (path: string): boolean => PACKAGE_FOLDERS.includes(basename(path));
      return {
        packages: made.filter((path) => isPackages(path) && entryAt(join(copy.folder, path))?.isDirectory()),
        extras: made.filter((path) => !isPackages(path)),
      };
    });
  }
}

/** Whether a Python environment has a copy of a local project, as `pip install .` makes. */
function holdsOwnCode({ source }: CopyMount): boolean {
  const inside = (folder: string): string[] => listFolder(folder).map(({ name }) => join(folder, name));
  return inside(join(source, 'lib'))
    .flatMap((python) => inside(join(python, 'site-packages')))
    .map((folder) => (folder.endsWith('.dist-info') && readIfFile(join(folder, 'direct_url.json'))?.toString()) || '')
    .some((origin) => origin.includes('"dir_info"') && !/"editable":\s*true/.test(origin));
}
