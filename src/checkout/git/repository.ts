import { delimiter, join } from 'node:path';
import { makeFolder, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { type GitOptions, git, gitBytes, withoutRepository } from '../../base/process/git.js';
import { type GitLayout, gitLayoutOf } from './layout.js';
import { withConfig, withoutFilters } from './safe-environment.js';

/** A person's settings may trade exactness for speed, or refuse what a snapshot has to hold. */
const EXACT = {
  'core.trustctime': 'true',
  'core.checkStat': 'default',
  'core.ignoreStat': 'false',
  'core.untrackedCache': 'false',
  'core.splitIndex': 'false',
  'core.sparseCheckout': 'false',
  'core.safecrlf': 'false',
  'index.skipHash': 'true',
  'submodule.recurse': 'false',
};

/** Runs git at the top of a checkout, so every path that it takes or gives is from there. */
export class GitRepository {
  private constructor(
    readonly layout: GitLayout,
    /** The folder that it was opened for, from the top. It is empty, or ends in a slash. */
    readonly prefix: string,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Undefined if the folder lies in no repository. */
  static async at(folder: string, env: NodeJS.ProcessEnv): Promise<GitRepository | undefined> {
    const layout = gitLayoutOf(folder, env);
    return layout && GitRepository.open(layout, folder, env);
  }

  static async open(layout: GitLayout, folder: string, env: NodeJS.ProcessEnv): Promise<GitRepository> {
    const inner = within(layout.top, folder);
    const own = withoutRepository(env);
    const safe = withConfig(await withoutFilters(layout.top, own, 'trusted'), EXACT);
    return new GitRepository(layout, inner ? `${inner}/` : '', { ...safe, GIT_OPTIONAL_LOCKS: '0' });
  }

  get root(): string {
    return this.layout.top;
  }

  git(args: string[], options?: GitOptions): Promise<string> {
    return git(this.root, args, this.env, options);
  }

  bytes(args: string[], options?: GitOptions): Promise<Buffer> {
    return gitBytes(this.root, args, this.env, options);
  }

  withEnv(variables: NodeJS.ProcessEnv): GitRepository {
    return new GitRepository(this.layout, this.prefix, { ...this.env, ...variables });
  }

  /** The same repository, which also finds the objects in another folder. */
  withAlternate(objects: string): GitRepository {
    const { GIT_ALTERNATE_OBJECT_DIRECTORIES: known } = this.env;
    const folders = [...(known ? [known] : []), objects.includes(delimiter) ? JSON.stringify(objects) : objects];
    return this.withEnv({ GIT_ALTERNATE_OBJECT_DIRECTORIES: folders.join(delimiter) });
  }

  /** Gives `work` the repository with an index of its own, which is empty at first. */
  withTemporaryIndex<T>(work: (repository: GitRepository, index: string) => Promise<T>): Promise<T> {
    return inTemporaryFolder((folder) => {
      const index = join(folder, 'index');
      return work(this.withEnv({ GIT_INDEX_FILE: index }), index);
    });
  }

  /** The objects that `work` makes are discarded afterwards. */
  withTemporaryObjects<T>(work: (repository: GitRepository) => Promise<T>): Promise<T> {
    return inTemporaryFolder((folder) => {
      const objects = join(folder, 'objects');
      makeFolder(objects);
      return work(
        this.withAlternate(join(this.layout.commonDir, 'objects')).withEnv({ GIT_OBJECT_DIRECTORY: objects }),
      );
    });
  }

  /** The id of the object that a name refers to, if this repository has it. */
  async resolve(name: string): Promise<string | undefined> {
    const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', name];
    return (await this.git(args, { mayFindNothing: true })).trim() || undefined;
  }

  /** Those of the paths that lie in the folder, from there. */
  inFolder(paths: string[]): string[] {
    return paths.flatMap((path) => (path.startsWith(this.prefix) ? path.slice(this.prefix.length) : []));
  }
}

async function inTemporaryFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = temporaryFolder('git');
  try {
    return await work(folder);
  } finally {
    removeFolder(folder);
  }
}
