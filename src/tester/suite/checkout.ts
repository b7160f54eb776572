import { constants, cpSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { entryAt, makeFolder, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, STATE_DIR } from '../../base/fs/paths.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';

/** Runs git in the project, with more variables, and gives what it printed. */
export type Git = (args: string[], env?: NodeJS.ProcessEnv) => Promise<string>;

/**
 * Gives `work` a folder with the project's files as they were at a commit, or only those under `roots`. The project's own
 * index and files are left alone.
 */
export async function withCheckout<T>(
  git: Git,
  commit: string,
  roots: readonly string[] | undefined,
  work: (folder: string) => T | Promise<T>,
): Promise<T> {
  const scratch = temporaryFolder('base');
  try {
    // The project may be a folder of a larger repository.
    const inner = (await git(['rev-parse', '--show-prefix'])).replace(/\n$/, '');
    const apart = { GIT_INDEX_FILE: join(scratch, 'index'), GIT_LITERAL_PATHSPECS: '1' };
    await git(['read-tree', commit], apart);
    if (roots)
      await git(
        ['rm', '--cached', '-rfq', '--ignore-unmatch', '--', '.', ...roots.map((root) => `:(exclude,literal)${root}`)],
        { ...apart, GIT_LITERAL_PATHSPECS: '0' },
      );
    await git(['checkout-index', '--all', `--prefix=${join(scratch, 'files')}/`], apart);
    return await work(resolve(scratch, 'files', inner));
  } finally {
    removeFolder(scratch);
  }
}

/**
 * Gives `work` a copy of the project as it is now, so that what a component writes under test, datasets and all, does
 * not lie in the implementer's next copy. Installed packages are left out, and the sandbox shares them.
 */
export async function withWorkingCopy<T>(
  git: Git,
  root: string,
  env: NodeJS.ProcessEnv,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  const copy = temporaryFolder('build');
  try {
    const ignored = (await ignoredIn(git)).filter((path) => !path.split('/').includes(STATE_DIR));
    const filter = (path: string): boolean => {
      const stats = entryAt(path);
      return stats?.isDirectory()
        ? !PACKAGE_FOLDERS.includes(basename(path))
        : Boolean(stats?.isFile() || stats?.isSymbolicLink());
    };
    for (const path of [...(await unignoredFiles(root, env)), ...ignored]) {
      const [from, to] = [join(root, path), join(copy, path)];
      if (entryAt(to)) continue;
      makeFolder(dirname(to));
      // Build tools compare times, and a clone costs nothing where the file system has them.
      const options = {
        recursive: true,
        verbatimSymlinks: true,
        preserveTimestamps: true,
        mode: constants.COPYFILE_FICLONE,
      };
      cpSync(from, to, { ...options, filter });
    }
    return await work(copy);
  } finally {
    removeFolder(copy);
  }
}

async function ignoredIn(git: Git): Promise<string[]> {
  const listed = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  return listed.split('\0').flatMap((path) => path.replace(/\/$/, '') || []);
}
