import { basename, join } from 'node:path';
import { systemCode } from '../../base/errors.js';
import { entryAt } from '../../base/fs/files.js';
import { realFolderIn, STATE_DIR, within } from '../../base/fs/paths.js';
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

/** A run's artifacts are in one checkout, so a person's other worktrees and a repository's other projects keep their own. */
function inRepository(root: string, layout: GitLayout): string {
  const { top, gitDir, commonDir } = layout;
  const checkout = gitDir === commonDir ? '' : `@${basename(gitDir)}/`;
  const name = `${checkout}${within(top, root)}`.replace(/\/$/, '');
  return join(repositoryStateDir(layout), name && `projects/${encodeURIComponent(name)}`);
}

const inTree = (root: string): string => realFolderIn(root, STATE_DIR);
