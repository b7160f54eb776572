// The worktree of a child that writes at the same time as its siblings. It begins as a copy of the parent's working files.
import { cpSync } from 'node:fs';
import { join, posix } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, removeFolder } from '../../base/fs/files.js';
import { within } from '../../base/fs/paths.js';
import { git } from '../../base/process/git.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import { updateWorkingFiles } from '../../checkout/git/apply-merge.js';
import { mergeTrees } from '../../checkout/git/merge.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, editTree, writeTree } from '../../checkout/git/trees.js';
import { WorkingFiles } from '../../checkout/git/working-files.js';
import { LEDGER_WORKTREES } from '../../checkout/git/worktree-folder.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { TreeUpdate, Worktree } from '../../engine/entries.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { artifactsDirOf } from '../../workflow/workflow.js';
import { accessOf } from '../guard/project-access.js';
import type { RunStorage } from '../run-storage.js';
import { wholeRepository } from './merge-into.js';
import { branchOf, forgetWorktree } from './worktree.js';

/** A run, with where its files are. */
export interface LocatedRun {
  run: Run;
  storage: RunStorage;
}

/** The ref that keeps git from collecting the tree that a child began with. */
export const baseRefOf = (child: string): string => `refs/runthrough/children/${child.replace(/\.lock$/, '-lock')}`;

async function repositoryOf({ project }: RunStorage): Promise<GitRepository> {
  const repository = await wholeRepository(project);
  if (repository) return repository;
  throw new RunthroughError('storage', `${project.root} is no longer in a git repository.`);
}

/** A checkout's working files as a git tree, without those that are hidden as secrets. */
async function workingTree({ run, storage }: LocatedRun, repository: GitRepository): Promise<string> {
  const files = await WorkingFiles.scan(repository);
  const hidden = await (await accessOf(run, storage)).hiddenAmong(repository.root, files.differing);
  return files.withIndex({ isLeftOut: (path) => hidden.includes(path) }, writeTree);
}

/** Makes a child's worktree, in place of any that a killed start has left. `tree` is what it holds. */
export async function makeChildWorktree(
  parent: LocatedRun,
  child: string,
): Promise<{ worktree: Worktree; tree: string }> {
  const { project } = parent.storage;
  const { home, env, durability, stateDir } = project;
  await removeChildWorktree(project, child);
  const repository = await repositoryOf(parent.storage);
  const [top, branch] = [join(await project.worktreesDir(), child), branchOf(child)];
  const [head = 'HEAD', tree] = [await repository.resolve('HEAD'), await workingTree(parent, repository)];
  await durability.lock(join(stateDir, 'worktrees.lock'), () =>
    git(home, ['worktree', 'add', '--quiet', '-b', branch, top, head], env),
  );
  await repository.git(['update-ref', baseRefOf(child), tree]);
  const inner = within(repository.root, project.root) ?? '';
  const worktree = { path: posix.join(LEDGER_WORKTREES, child, inner, '.'), branch };
  makeFolder(join(top, inner));
  const own = await wholeRepository(project.inWorktree(worktree));
  const keep = (path: string): string => parent.storage.localPath(join(LOCAL_FILES.discarded, child, path));
  if (own) await updateWorkingFiles(own, { before: head, after: tree }, keep);
  // Git may ignore the parent's artifacts, which the child's agent is pointed to.
  const artifacts = artifactsDirOf(parent.run.workflow, parent.run.state.id);
  if (entryAt(project.folder(artifacts)))
    cpSync(project.folder(artifacts), join(top, inner, artifacts), { recursive: true });
  return { worktree, tree };
}

/** Whether a child has a worktree of its own on this machine. */
export function hasChildWorktree(project: Project, child: string): boolean {
  return !project.inWorktree({ path: posix.join(LEDGER_WORKTREES, child), branch: '' }).hasLostWorktree;
}

/** Removes a child's worktree, branch and ref. The folder goes last, so that it shows what a kill has left undone. */
export async function removeChildWorktree(project: Project, child: string): Promise<void> {
  const { home, env } = project;
  const top = join(await project.worktreesDir(), child);
  const input = [`refs/heads/${branchOf(child)}`, baseRefOf(child)].map((ref) => `delete ${ref}\n`).join('');
  await git(home, ['update-ref', '--stdin'], env, { input });
  const commonDir = await git(home, ['rev-parse', '--path-format=absolute', '--git-common-dir'], env);
  forgetWorktree(commonDir.trim(), top);
  removeFolder(top);
}

/** How a child's change meets its parent's files. With `conflicts`, the `update` is for the child, and else for the parent. */
interface ChildMerge {
  /** The parent's files as they are now. */
  tree: string;
  update: TreeUpdate;
  /** From the project root. */
  conflicts: string[];
}

/** Works out the merge of a child's worktree, and changes no file. Artifacts take no part in it. */
export async function planChildMerge(parent: LocatedRun, child: LocatedRun): Promise<ChildMerge> {
  const [ours, theirs] = [await repositoryOf(parent.storage), await repositoryOf(child.storage)];
  const [tree, own] = [await workingTree(parent, ours), await workingTree(child, theirs)];
  const base = child.run.state.parent?.tree ?? own;
  const inner = within(theirs.root, child.storage.project.root);
  const fromRoot = (path: string): string => posix.relative(inner ?? '', path);
  const folderOf = artifactsFolderIn(child.storage.project, child.run.workflow);
  const changesOf = async (from: string, to: string): ReturnType<typeof diffTrees> =>
    (await diffTrees(ours, from, to)).filter(({ path }) => folderOf(fromRoot(path)) === undefined);
  const work = await editTree(ours, base, await changesOf(base, own));
  const merged = await mergeTrees(ours, base, work, tree);
  if (merged.conflicts.length === 0) return { tree, update: { before: tree, after: merged.tree }, conflicts: [] };
  await ours.git(['update-ref', baseRefOf(child.run.state.id), tree]);
  const after = await editTree(ours, own, await changesOf(own, merged.tree));
  return { tree, update: { before: own, after }, conflicts: merged.conflicts.map(fromRoot) };
}
