import { cpSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { entryAt, makeFolder } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { git } from '../../base/process/git.js';
import { maskerFor } from '../../base/text/secrets.js';
import { differsFrom, gitOnline } from '../../checkout/git/remote.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';

/** Gives a run's worktree its submodules, and the ignored files that the settings list. Resolves to what went wrong. */
export async function fillWorktree({ state }: Run, project: Project): Promise<string[]> {
  const { worktree } = (await import('../../workflow/load/project-file.js')).projectRepositorySettings(project.home);
  await copyIgnored(project, worktree.copy);
  return updateSubmodules(project, state.base ?? 'HEAD').then(
    () => [],
    (error) => [maskerFor(project.env)(`The submodules were not checked out. ${messageOf(error)}`)],
  );
}

/** A submodule that is at another commit than the index gives may hold the run's work, unless a merge has just moved it. */
export async function updateSubmodules(project: Project, base: string, moved?: string[]): Promise<void> {
  const { root, env } = project;
  if (moved?.length === 0 || !(await git(root, ['ls-files', '--', ':/.gitmodules'], env))) return;
  if (await differsFrom(project, base, '.gitmodules'))
    throw new Error(
      'The run has changed .gitmodules, which says where they come from. Check it, and update them by hand.',
    );
  const status = moved ? '' : await git(root, ['submodule', 'status', '--', ':/'], env);
  const paths =
    moved?.map((path) => `:(top,literal)${path}`) ??
    [...status.matchAll(/^-\w+ (.*)$/gm)].map(([, path]) => `:(literal)${path}`);
  if (paths.length > 0)
    await gitOnline(project, ['submodule', '--quiet', 'update', '--init', '--recursive', '--checkout', '--', ...paths]);
}

/** A file that the worktree has already is left alone. */
async function copyIgnored({ home, root, env }: Project, globs: string[]): Promise<void> {
  if (globs.length === 0) return;
  const patterns = globs
    .flatMap((glob) => [glob.replace(/\/$/, ''), `${glob.replace(/\/$/, '')}/**`])
    .map((glob) => `:(glob)${glob}`);
  const listed = await git(
    home,
    ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--', ...patterns],
    env,
  );
  for (const path of listed.split('\0').filter(Boolean)) {
    const copy = join(root, path);
    if (entryAt(copy) || realTarget(copy) !== copy) continue;
    makeFolder(dirname(copy));
    cpSync(join(home, path), copy, { recursive: true, verbatimSymlinks: true });
  }
}
