// Files as one JSON value, for those that git would not track as they are: a worktree, its .git, and a .gitignore.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The text of each file under a folder, by its path. An empty folder has null. `isKept` is also asked of folders. */
export function listFiles(root, isKept = () => true, folder = '') {
  const entries = readdirSync(join(root, folder), { withFileTypes: true });
  if (entries.length === 0) return folder ? { [folder]: null } : {};
  const lists = entries.map((entry) => {
    const path = join(folder, entry.name);
    if (!isKept(path)) return {};
    if (entry.isDirectory()) return listFiles(root, isKept, path);
    return { [path]: new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(join(root, path))) };
  });
  return Object.assign({}, ...lists);
}

/** Writes what `listFiles` gave. */
export function writeFiles(root, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(join(root, text === null ? path : dirname(path)), { recursive: true });
    if (text !== null) writeFileSync(join(root, path), text);
  }
}

/** Of git's record of a worktree, these are kept. Its index is binary, and is read anew from its commit. */
export const WORKTREE_RECORD = /^\.git(\/worktrees(\/[^/]+(\/(HEAD|commondir|gitdir))?)?)?$/;
