import { symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { temporaryFolder } from '../agents/agent.js';
import { isFolder, removeFolder } from '../base/files.js';

/** Runs git in the project, with more variables, and gives what it printed. */
export type Git = (args: string[], env?: NodeJS.ProcessEnv) => Promise<string>;

const INSTALLED = ['node_modules', '.venv', 'venv'];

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
    return await work(join(scratch, 'files', inner));
  } finally {
    removeFolder(scratch);
  }
}

/** Lets a checkout use the packages that are installed in the project. Other ignored files may be the new code's output. */
export async function shareInstalled(git: Git, root: string, checkout: string): Promise<void> {
  const ignored = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
  for (const path of ignored.split('\0').map((one) => one.replace(/\/$/, ''))) {
    if (INSTALLED.includes(basename(path)) && isFolder(dirname(join(checkout, path))))
      symlinkSync(join(root, path), join(checkout, path));
  }
}
