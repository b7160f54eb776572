import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { RunthroughError, systemCode } from '../../base/errors.js';
import { entryAt, makeFolder } from '../../base/fs/files.js';
import { displayPath, realTarget, STATE_DIR, within } from '../../base/fs/paths.js';
import { type GitLayout, gitLayoutOf } from '../../checkout/git/layout.js';
import { migrateState } from './migration.js';

const READ_ONLY = ['EROFS', 'EACCES', 'EPERM'];

/** Runthrough's folder in a repository, which holds the state of each project in it. */
export function repositoryStateDir({ commonDir }: GitLayout): string {
  return join(commonDir, 'runthrough');
}

/**
 * The folder of a project's state. In a repository it lies among git's own files, out of reach of `git clean` and of
 * formatters, and state that is still in the project's tree is moved there first.
 */
export function openStateDir(root: string, env: NodeJS.ProcessEnv): string {
  const layout = gitLayoutOf(root, env);
  if (!layout) return inTree(root);
  const stateDir = inRepository(root, layout);
  if (!entryAt(join(root, STATE_DIR))) return stateDir;
  try {
    migrateState(inTree(root), { home: root, stateDir, commonDir: layout.commonDir, env });
    return stateDir;
  } catch (error) {
    // On a read-only disk the runs can still be looked at where they are.
    if (READ_ONLY.includes(systemCode(error) ?? '') && !entryAt(join(stateDir, 'runs'))) return inTree(root);
    throw error;
  }
}

/** Makes the folder. It ignores itself, in case it lies in a tree that becomes a repository. */
export function prepareStateDir(stateDir: string): void {
  if (entryAt(join(stateDir, '.gitignore'))?.size) return;
  makeFolder(stateDir);
  writeFileSync(join(stateDir, '.gitignore'), '*\n');
}

/** A run's artifacts are in one checkout, so a person's other worktrees and a repository's other projects keep their own. */
function inRepository(root: string, layout: GitLayout): string {
  const { top, gitDir, commonDir } = layout;
  const checkout = gitDir === commonDir ? '' : `@${basename(gitDir)}/`;
  const name = `${checkout}${within(top, root)}`.replace(/\/$/, '');
  return join(repositoryStateDir(layout), name && `projects/${encodeURIComponent(name)}`);
}

function inTree(root: string): string {
  const written = join(root, STATE_DIR);
  const real = realTarget(written);
  if (within(root, real)) return real;
  throw leadsOut(written, real);
}

export function leadsOut(written: string, real: string): RunthroughError {
  const message = `${displayPath(written)} leads out of the project through a symbolic link, to ${real}.`;
  return new RunthroughError('usage', `${message} Replace the link with a folder.`);
}
