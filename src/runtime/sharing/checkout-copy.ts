// This clone's copy of one of a run's checkouts: its branch and its working files, apart from the artifacts.
import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, removeFolder } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { git } from '../../base/process/git.js';
import { updateWorkingFiles } from '../../checkout/git/apply-merge.js';
import { isAncestor } from '../../checkout/git/merge.js';
import { readBranch } from '../../checkout/git/refs.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, editTree, SUBMODULE, type TreeEdit, writeTree } from '../../checkout/git/trees.js';
import { WorkingFiles } from '../../checkout/git/working-files.js';
import type { Project } from '../../checkout/project.js';
import { LIMITS } from '../../input/limits.js';
import { shellWord } from '../../input/shell-line.js';
import type { LocatedRun } from '../files/child-worktree.js';
import { wholeRepository } from '../files/merge-into.js';
import { updateSubmodules } from '../files/prepare-worktree.js';
import { forgetWorktree } from '../files/worktree.js';
import { accessOf } from '../guard/project-access.js';
import type { CheckoutVersion } from './checkpoint.js';

/** The ref that remembers how far a run's branch may have been pushed. */
export const pushedRefOf = (branch: string): string => `refs/runthrough/pushed/${branch}`;

/** The repository of a project that keeps its runs in a shared store. */
export async function requireRepository(project: Project): Promise<GitRepository> {
  const repository = await wholeRepository(project);
  if (repository) return repository;
  throw new RunthroughError('usage', 'A shared store needs a git repository. Use it in a clone of the project.');
}

/** Throws if a worktree or branch of this run's name holds other work. `packed` has each commit that the run's branch was at. */
export async function requireFreePlace(
  main: Project,
  owner: string,
  { worktree, head }: CheckoutVersion,
  { isClaimed, packed }: { isClaimed: boolean; packed: string[] },
): Promise<void> {
  const top = join(await main.worktreesDir(), owner);
  const problem = `This clone has other work under the name of the shared run ${owner}`;
  if (entryAt(top) && !isClaimed)
    throw new RunthroughError(
      'usage',
      `${problem}, in ${top}. Once you have what you need, run: git worktree remove --force ${shellWord(top)}`,
    );
  const repository = await requireRepository(main);
  const tip = worktree && (await repository.resolve(`refs/heads/${worktree.branch}`));
  if (tip && !packed.includes(tip) && !(await isAncestor(repository, tip, head)))
    throw new RunthroughError(
      'usage',
      `${problem}, on a branch. Rename that: git branch --move ${worktree.branch} old-${owner}`,
    );
}

/** Makes a worktree at a checkout's last commit, in place of any that a kill has left. */
export async function addCopy(main: Project, owner: string, { worktree, head }: CheckoutVersion): Promise<void> {
  const { home, env, durability, stateDir } = main;
  const top = await removeCopy(main, owner);
  const listed = worktree
    ? await git(home, ['branch', '--list', '--format=%(worktreepath)', worktree.branch], env)
    : '';
  if (listed.trim())
    throw new RunthroughError(
      'usage',
      `The run needs its branch ${worktree?.branch}, which is checked out in ${listed.trim()}. Switch to another there.`,
    );
  await durability.lock(join(stateDir, 'worktrees.lock'), () =>
    git(home, ['worktree', 'add', '--quiet', ...(worktree ? ['-B', worktree.branch] : ['--detach']), top, head], env),
  );
  makeFolder(join(top, (await git(home, ['rev-parse', '--show-prefix'], env)).trim()));
}

/** Removes a worktree, and resolves to where it was. Its branch stays. */
export async function removeCopy(main: Project, owner: string): Promise<string> {
  const top = join(await main.worktreesDir(), owner);
  forgetWorktree((await requireRepository(main)).layout.commonDir, top);
  removeFolder(top);
  return top;
}

/** Takes a checkout's branch and files from one version to another. A file that was changed here is first copied to `keep`. */
export async function moveCopy(
  project: Project,
  before: Pick<CheckoutVersion, 'head' | 'tree' | 'pushed'>,
  after: CheckoutVersion,
  keep: (path: string) => string,
): Promise<void> {
  if (before.head === after.head && before.tree === after.tree && before.pushed === after.pushed) return;
  const repository = await requireRepository(project);
  const branch = after.worktree?.branch;
  if (before.tree !== after.tree)
    await updateWorkingFiles(repository, { before: before.tree, after: after.tree }, keep);
  if (branch && after.pushed) await repository.git(['update-ref', pushedRefOf(branch), after.pushed]);
  if (before.head === after.head) return;
  await repository.git([
    'update-ref',
    '-m',
    'runthrough: from the store',
    branch ? `refs/heads/${branch}` : 'HEAD',
    after.head,
  ]);
  if (!branch || readBranch(repository.layout) === branch) await repository.git(['reset', '--quiet']);
  const moved = (await diffTrees(repository, before.head, after.head)).filter(
    ({ after: entry }) => entry?.mode === SUBMODULE,
  );
  // A submodule that is left behind shows as a change, and must not keep every command from working.
  await updateSubmodules(
    project,
    after.head,
    moved.map(({ path }) => path),
  ).catch(() => {});
}

/** A tree with the changes that a checkout's working files have since. Secrets, large files and the artifacts are left as they were. */
export async function withLocalChanges(
  { run, storage }: LocatedRun,
  repository: GitRepository,
  { tree, artifactsDir }: { tree: string; artifactsDir: string },
): Promise<{ tree: string; edits: TreeEdit[] }> {
  const { root } = repository;
  const files = await WorkingFiles.scan(repository);
  const hidden = await (await accessOf(run, storage, { pins: false })).hiddenAmong(root, files.differing);
  const inner = within(root, storage.project.root);
  const isArtifact = (path: string): boolean => path.startsWith(`${inner && `${inner}/`}${artifactsDir}/`);
  const isLeftOut = (path: string): boolean =>
    isArtifact(path) || hidden.includes(path) || (entryAt(join(root, path))?.size ?? 0) > LIMITS.artifactBytes;
  const [present, leftOut] = await files.withIndex(
    { isLeftOut },
    async (indexed, paths) => [await writeTree(indexed), paths] as const,
  );
  const edits = (await diffTrees(repository, tree, present)).filter(
    ({ path }) => !isArtifact(path) && !leftOut.includes(path),
  );
  return { tree: await editTree(repository, tree, edits), edits };
}
