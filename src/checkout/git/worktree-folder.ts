// Runs' worktrees live in the person's state directory, where no tool that walks the project meets them.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { entryAt, listFolder, makeFolder, readIfPresent, replaceFile, walk } from '../../base/fs/files.js';
import { escapeRegExp, realTarget, STATE_DIR, WORKTREES_OWNER } from '../../base/fs/paths.js';
import { gitDirAt } from './layout.js';

/** A ledger names a worktree by a path that begins with this, so that it holds no path of this machine. */
export const LEDGER_WORKTREES = `${STATE_DIR}/worktrees`;

/** In a project's state: the file that holds the path of its folder of worktrees. */
const POINTER = 'worktrees-folder';

interface Owner {
  /** The project's main checkout. */
  home: string;
  stateDir: string;
  commonDir: string;
  env: NodeJS.ProcessEnv;
}

const pathIn = (file: string): string | undefined => readIfPresent(file)?.toString().trimEnd();

/** Runthrough's folder in the person's state directory, for all of their projects. */
export function userStateDir(env: NodeJS.ProcessEnv): string {
  const { XDG_STATE_HOME: given = '', HOME } = env;
  return join(isAbsolute(given) ? given : join(HOME || homedir(), '.local/state'), 'runthrough');
}

/** The folder of a project's worktrees, if it has one. If the project has moved, they are linked to it again. */
export function findWorktrees(owner: Owner): string | undefined {
  const folder = pathIn(join(owner.stateDir, POINTER));
  if (folder === undefined) return undefined;
  const recorded = pathIn(join(folder, WORKTREES_OWNER));
  if (recorded === owner.home) return folder;
  // A copy of a project must not work in the worktrees of the original.
  if (recorded === undefined || existsSync(recorded)) return undefined;
  linkWorktrees(folder, owner.commonDir);
  replaceFile(join(folder, WORKTREES_OWNER), `${owner.home}\n`);
  return folder;
}

/** As `findWorktrees`, but makes the folder if there is none. The caller holds a lock. */
export function prepareWorktrees(owner: Owner): string {
  const found = findWorktrees(owner);
  if (found !== undefined) return found;
  const name = `${basename(owner.home).replace(/[^\w.-]+/g, '-')}-${randomBytes(4).toString('hex')}`;
  const written = join(userStateDir(owner.env), 'worktrees', name);
  makeFolder(written);
  const folder = realTarget(written);
  replaceFile(join(folder, WORKTREES_OWNER), `${owner.home}\n`);
  replaceFile(join(owner.stateDir, POINTER), `${folder}\n`);
  return folder;
}

/** Points each worktree in a folder and git's record of it at each other, after either has moved. */
export function linkWorktrees(folder: string, commonDir: string): void {
  for (const { name: run } of listFolder(folder).filter(
    (entry) => entry.isDirectory() && !entry.name.startsWith('.'),
  )) {
    const top = join(folder, run);
    const before = entryAt(join(top, '.git'))?.isFile() ? gitDirAt(join(top, '.git')) : undefined;
    const gitDir = before && join(commonDir, 'worktrees', basename(before));
    if (!gitDir || !existsSync(gitDir)) continue;
    // The draft is kept out of the worktree, where one that a kill left would be committed.
    replaceFile(join(top, '.git'), `gitdir: ${gitDir}\n`, { draftFolder: dirname(top) });
    replaceFile(join(gitDir, 'gitdir'), `${join(top, '.git')}\n`);
    linkSubmodules(top, gitDir);
  }
}

/** Git links a submodule and its repository by relative paths, and `git worktree repair` leaves those broken. */
function linkSubmodules(top: string, gitDir: string): void {
  const inWorktree = new RegExp(`runthrough/worktrees/(?:[^/]+/)??${escapeRegExp(basename(top))}/(.+)`);
  const modules = join(gitDir, 'modules');
  for (const path of walk(modules, (name) => name !== 'objects')) {
    const file = join(modules, path);
    const config = basename(path) === 'config' ? (readIfPresent(file)?.toString() ?? '') : '';
    const [line, before] = /^\tworktree = "?(.*?)"?$/m.exec(config) ?? [];
    const inner = before && inWorktree.exec(resolve(dirname(file), before))?.[1];
    if (!line || !inner || !entryAt(join(top, inner, '.git'))?.isFile()) continue;
    replaceFile(join(top, inner, '.git'), `gitdir: ${dirname(file)}\n`, { draftFolder: dirname(top) });
    replaceFile(
      file,
      config.replace(line, () => `\tworktree = ${JSON.stringify(join(top, inner))}`),
    );
  }
}
