import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entryAt, walk } from '../../base/fs/files.js';
import { isWithin, PACKAGE_FOLDERS } from '../../base/fs/paths.js';
import { hashOf } from '../../checkout/file-hashes.js';
import type { WorkingFiles } from '../../checkout/git/working-files.js';
import { isClutter } from '../../workflow/workflow.js';

/** Folders that a tool makes again. Many others say so with a `CACHEDIR.TAG`. */
const REBUILT = [...PACKAGE_FOLDERS, '__pycache__', 'build', 'coverage', 'dist', 'target', '.cache', '.next', '.tox'];

/**
 * Copies the ignored files of a worktree that may be nowhere else, and returns how many there are. Packages, caches,
 * build output, what is in `except`, and what the checkout at `mainTop` has too are left out.
 */
export function keepIgnored(
  { repository: { root }, ignored }: WorkingFiles,
  { mainTop, except, to }: Record<'mainTop' | 'except' | 'to', string>,
): number {
  const isRebuilt = (folder: string): boolean =>
    REBUILT.includes(basename(folder)) ||
    folder.endsWith('.egg-info') ||
    entryAt(join(root, folder, 'CACHEDIR.TAG')) !== undefined;
  const filesIn = (folder: string): string[] =>
    isRebuilt(folder)
      ? []
      : [...walk(join(root, folder), (name) => !REBUILT.includes(name))].map((path) => `${folder}/${path}`);
  const kept = ignored
    .flatMap((path) => (path.endsWith('/') ? filesIn(path.slice(0, -1)) : path))
    .filter((path) => !isClutter(path) && !isWithin(except, join(root, path)) && entryAt(join(root, path))?.isFile())
    .filter((path) => hashOf(join(root, path)) !== hashOf(join(mainTop, path)));
  for (const path of kept) cpSync(join(root, path), join(to, path), { preserveTimestamps: true });
  return kept.length;
}
