import { constants, cpSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { entryAt, makeFolder, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, STATE_DIR } from '../../base/fs/paths.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';

/** Build tools compare timestamps, and a copy-on-write clone costs nothing where the file system has them. */
const COPY = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE };

/** Runs git in the project, with extra environment variables, and returns its output. */
export type GitRunner = (args: string[], env?: NodeJS.ProcessEnv) => Promise<string>;

/** Calls `work` with a temporary copy of a commit's files, or of those under `roots`. The project is not touched. */
export async function withCheckout<T>(
  git: GitRunner,
  commit: string,
  roots: readonly string[] | undefined,
  work: (folder: string) => T | Promise<T>,
): Promise<T> {
  const scratch = temporaryFolder('base');
  try {
    // The project may be a folder of a larger repository.
    const prefix = (await git(['rev-parse', '--show-prefix'])).replace(/\n$/, '');
    const env = { GIT_INDEX_FILE: join(scratch, 'index'), GIT_LITERAL_PATHSPECS: '1' };
    await git(['read-tree', commit], env);
    if (roots) {
      const others = ['.', ...roots.map((root) => `:(exclude,literal)${root}`)];
      await git(['rm', '--cached', '-rfq', '--ignore-unmatch', '--', ...others], {
        ...env,
        GIT_LITERAL_PATHSPECS: '0',
      });
    }
    await git(['checkout-index', '--all', `--prefix=${join(scratch, 'files')}/`], env);
    return await work(resolve(scratch, 'files', prefix));
  } finally {
    removeFolder(scratch);
  }
}

/**
 * Calls `work` with a temporary copy of the project, so that the implementer never sees what a component writes under
 * test, which may include the datasets. Installed packages are not copied, because the sandbox shares them.
 */
export async function withWorkingCopy<T>(
  git: GitRunner,
  root: string,
  env: NodeJS.ProcessEnv,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const copy = temporaryFolder('build');
  try {
    const ignored = (await ignoredIn(git)).filter((path) => !path.split('/').includes(STATE_DIR));
    for (const path of [...(await unignoredFiles(root, env)), ...ignored]) {
      const [from, to] = [join(root, path), join(copy, path)];
      if (entryAt(to)) continue;
      makeFolder(dirname(to));
      cpSync(from, to, { ...COPY, filter: isCopied });
    }
    return await work(copy);
  } finally {
    removeFolder(copy);
  }
}

function isCopied(path: string): boolean {
  const stats = entryAt(path);
  if (stats?.isDirectory()) return !PACKAGE_FOLDERS.includes(basename(path));
  return Boolean(stats?.isFile() || stats?.isSymbolicLink());
}

async function ignoredIn(git: GitRunner): Promise<string[]> {
  const listed = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  return listed.split('\0').flatMap((path) => path.replace(/\/$/, '') || []);
}
