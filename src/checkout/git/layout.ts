import { dirname, join, resolve } from 'node:path';
import { isFolder, readIfPresent } from '../../base/fs/files.js';
import { findUp, realTarget } from '../../base/fs/paths.js';

/** Where git keeps a checkout and its own files. */
export interface GitLayout {
  top: string;
  /** Holds this checkout's HEAD and index. */
  gitDir: string;
  /** Holds the objects, refs and configuration. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** Reads the layout from git's files, because starting git would double the time of a short command. */
export function gitLayoutOf(folder: string, env: NodeJS.ProcessEnv): GitLayout | undefined {
  const top = findUp(folder, ['.git'], env.GIT_CEILING_DIRECTORIES);
  const gitDir = top === undefined ? undefined : gitDirAt(join(top, '.git'));
  if (top === undefined || gitDir === undefined || !isFolder(gitDir)) return undefined;
  const common = readIfPresent(join(gitDir, 'commondir'))?.toString().trim() ?? '.';
  return { top, gitDir: realTarget(gitDir), commonDir: realTarget(resolve(gitDir, common)) };
}

/** The folder that a `.git` is, or that it names if it is a file. That folder need not exist. */
export function gitDirAt(dotGit: string): string | undefined {
  if (isFolder(dotGit)) return dotGit;
  const named = /^gitdir: (.*)/.exec(readIfPresent(dotGit)?.toString() ?? '')?.[1];
  return named === undefined ? undefined : resolve(dirname(dotGit), named.trim());
}
