import { copyFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import {
  entryAt,
  ifPresent,
  isFolder,
  listFolder,
  makeFolder,
  removeFolder,
  replaceFile,
  unlockFolders,
} from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget, within } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import type { ProcessResult } from '../../base/process/run.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { materialize } from '../../checkout/git/trees.js';
import { RunSandbox } from '../../runtime/guard/run-sandbox.js';
import { PACKAGE_SCRATCH } from '../../sandbox/policy.js';
import type { FileRule } from '../../sandbox/types.js';
import type { NamedCommand } from '../../workflow/workflow.js';
import type { ProofInput } from '../job.js';
import { copyFolder } from './copy-folder.js';
import { writablePlaces } from './writable-packages.js';

/** Where a command in the sandbox finds the repository's objects. */
const OBJECTS = '/tmp/.runthrough-objects';

/** These make test runners exit instead of watching, and let Python use the bytecode of installed packages. */
const DEFAULT_ENV = { CI: 'true', PYTHONPYCACHEPREFIX: '', npm_config_update_notifier: 'false' };

/** A file or folder of this machine, `source`, that a copy shows at `path`, which is relative to its top. */
export interface CopyMount {
  path: string;
  source: string;
}

interface CopyRunOptions {
  /** A `setup` reaches the package registries, and fills the package managers' caches. */
  kind: 'tests' | 'setup';
  /** Whether unreviewed code may write to those caches. If so, it gets a separate set. */
  isUntrusted?: boolean;
  files?: FileRule[];
  /** Temporary folders that must go even if this process is killed. */
  temporary?: string[];
}

/** Whether a command ran to its end and succeeded. */
export const exitedWithZero = (result: ProcessResult): boolean => 'exit' in result && result.exit === 0;

/** A folder with one tree at a time. It is mounted at the checkout's path, which installed packages have recorded. */
export class CleanCopy {
  readonly folder: string;
  /** The folder's path as a command sees it. */
  readonly top: string;
  private readonly writable: string;
  private mounts: FileRule[] = [];
  private tags?: string;

  /** `parent` is an empty folder of its own. */
  constructor(
    private readonly job: ProofInput,
    private readonly repository: GitRepository,
    private readonly parent: string,
  ) {
    this.folder = join(parent, 'files');
    this.writable = join(parent, 'writable');
    this.top = job.scope.isOff ? this.folder : repository.root;
  }

  /** Makes the folder hold `tree`, and discards all that an earlier command wrote. */
  async checkOut(tree: string, mounts: CopyMount[] = []): Promise<void> {
    const index = join(this.parent, 'index');
    makeFolder(this.folder);
    unlockFolders(this.folder);
    rmSync(join(this.folder, '.git'), { recursive: true, force: true });
    await materialize(this.repository, tree, this.folder, index);
    await this.addRepository(index);
    removeFolder(this.writable);
    this.mounts = mounts.flatMap((mount) => this.mount(mount));
  }

  /** The files that commands have added. With `folders`, a new folder is listed in place of its files. */
  async newFiles(pathspecs: string[] = [], folders = false): Promise<string[]> {
    const args = ['ls-files', '-z', '--others', ...(folders ? ['--directory'] : []), '--', ...pathspecs];
    const listed = await this.asWorkTree().git(['-C', this.folder, ...args]);
    return listed
      .split('\0')
      .flatMap((path) => path.replace(/\/$/, '') || [])
      .filter((path) => this.hasRealParent(path));
  }

  /** Leaves only what commands have added. */
  async removeTree(): Promise<void> {
    const empty = (await this.repository.git(['mktree'])).trim();
    await this.asWorkTree().git(['-C', this.folder, 'read-tree', '-u', '--reset', empty]);
    removeFolder(join(this.folder, '.git'));
  }

  async run(
    command: NamedCommand,
    env: NodeJS.ProcessEnv,
    { kind, isUntrusted, files = [], temporary }: CopyRunOptions,
  ): Promise<ProcessResult> {
    const { scope, variables } = this.job;
    if (!isFolder(join(this.folder, command.cwd)))
      return { error: `could not start: there is no folder ${command.cwd}`, output: '' };
    const objects = join(this.repository.layout.commonDir, 'objects');
    const rules: FileRule[] = [{ path: OBJECTS, access: 'read', source: objects }, ...this.mounts, ...files];
    const cacheName = join(scope.cacheName, isUntrusted ? 'untrusted' : 'trusted');
    return new RunSandbox({ ...scope, cacheName }, this.job.env).run(
      { kind: kind === 'setup' ? 'prepare' : 'proof', snapshot: this.folder, files: rules },
      {
        argv: command.argv,
        cwd: join(this.top, command.cwd),
        env: { ...DEFAULT_ENV, ...command.env, ...variables, ...env },
        timeoutSeconds: command.timeout,
        tempDirs: [...(temporary ?? []), dirname(this.repository.env.GIT_OBJECT_DIRECTORY ?? this.folder)],
      },
    );
  }

  /** Whether a path's folder exists, and is reached through no symbolic link. */
  hasRealParent(path: string): boolean {
    const parent = dirname(join(this.folder, path));
    return isFolder(parent) && realTarget(parent) === parent;
  }

  private asWorkTree(): GitRepository {
    return this.repository.withEnv({
      GIT_DIR: this.repository.layout.gitDir,
      GIT_WORK_TREE: this.folder,
      GIT_INDEX_FILE: join(this.parent, 'index'),
    });
  }

  /** Tests and build tools may ask git for the files, the commit or the version. They find a repository at the base. */
  private async addRepository(index: string): Promise<void> {
    const { commonDir } = this.repository.layout;
    const { base, scope } = this.job;
    const git = join(this.folder, '.git');
    this.tags ??= await this.repository.git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']);
    replaceFile(join(git, 'objects/info/alternates'), `${scope.isOff ? join(commonDir, 'objects') : OBJECTS}\n`);
    makeFolder(join(git, 'refs'));
    writeFileSync(join(git, 'HEAD'), `${base}\n`);
    writeFileSync(join(git, 'packed-refs'), this.tags);
    if (base.length > 40)
      writeFileSync(join(git, 'config'), '[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n');
    copyFileSync(index, join(git, 'index'));
    ifPresent(() => copyFileSync(join(commonDir, 'shallow'), join(git, 'shallow')));
  }

  private mount({ path, source }: CopyMount): FileRule[] {
    const place = join(this.folder, path);
    if (!entryAt(dirname(place)) && !path.endsWith('node_modules') && realTarget(place) === place)
      makeFolder(dirname(place));
    if (entryAt(place) || !this.hasRealParent(path)) return [];
    const isModules = path.endsWith('node_modules');
    if (this.job.scope.isOff) {
      if (isModules) linkModules(source, place);
      else symlinkSync(source, place);
      return [];
    }
    if (isFolder(source)) makeFolder(place);
    else writeFileSync(place, '');
    const scratch = isModules ? PACKAGE_SCRATCH : [];
    for (const name of scratch) if (!entryAt(join(source, name))) makeFolder(join(source, name));
    return [
      { path: join(this.top, path), access: 'read', source },
      ...scratch.map((name): FileRule => ({ path: join(this.top, path, name), access: 'scratch' })),
      ...(PACKAGE_FOLDERS.includes(basename(path)) ? this.writableIn({ path, source }) : []),
    ];
  }

  /** Shows copies of the places in some packages that tests may write, so that no later run sees what they wrote. */
  private writableIn({ path, source }: CopyMount): FileRule[] {
    const { root, settings } = this.job.scope;
    const opened = settings.write.flatMap((written) => within(join(this.top, path), resolve(root, written)) ?? []);
    return writablePlaces(source, opened).map((inner) => {
      const copy = join(this.writable, sha256(join(path, inner)));
      makeFolder(this.writable);
      copyFolder(join(realTarget(source), inner), copy);
      return { path: join(this.top, path, inner), access: 'write', source: copy };
    });
  }
}

/** Links packages into a copy with no sandbox. A workspace's own links are recreated, so they lead into the copy. */
function linkModules(source: string, place: string): void {
  makeFolder(place);
  for (const entry of listFolder(source).filter(({ name }) => !PACKAGE_SCRATCH.includes(name))) {
    const [from, to] = [join(source, entry.name), join(place, entry.name)];
    if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) linkModules(from, to);
    else symlinkSync(entry.isSymbolicLink() ? readlinkSync(from) : from, to);
  }
}

/** The ignored files that the sandbox's settings open for reading. The tests may need them, so each copy shows them. */
export function openedFiles({ scope, files }: ProofInput): CopyMount[] {
  const { root } = files.repository;
  return scope.settings.read.flatMap((written) => {
    const source = join(scope.root, written);
    const path = relative(root, source);
    const isIgnored = files.ignored.some(
      (one) => one === path || (one.endsWith('/') && `${path}/`.startsWith(one)) || one.startsWith(`${path}/`),
    );
    const isPackages = PACKAGE_FOLDERS.includes(basename(path));
    return !/^[~/]/.test(written) && isIgnored && !isPackages && entryAt(source) && realTarget(source) === source
      ? { path, source }
      : [];
  });
}
