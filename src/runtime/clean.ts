// Removes what a finished run no longer needs.
import { cpSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { entryAt, removeFolder } from '../base/fs/files.js';
import { git } from '../base/process/git.js';
import { KEPT_ARTIFACTS } from '../checkout/artifacts/reader.js';
import { commitAt } from '../checkout/file-hashes.js';
import { SNAPSHOT_REFS } from '../checkout/git/git-checkout.js';
import { gitLayoutOf } from '../checkout/git/layout.js';
import { offline } from '../checkout/git/safe-environment.js';
import { WorkingFiles } from '../checkout/git/working-files.js';
import type { Run } from '../engine/commands.js';
import { isOpen } from '../engine/state.js';
import { LOCAL_FILES } from '../store/layout.js';
import { isClutter } from '../workflow/workflow.js';
import { snapshotsInUse } from './files/base-move.js';
import { baseRefOf } from './files/child-worktree.js';
import { commitWorktree } from './files/commits.js';
import { keepIgnored } from './files/ignored-files.js';
import { wholeRepository } from './files/merge-into.js';
import { snapshotsIn, treesOf } from './files/snapshot.js';
import { forgetWorktree } from './files/worktree.js';
import type { RunHandle } from './run-handle.js';

/** What `clean` did for one run, or why it `kept` all of it. */
export interface Cleaned {
  id: string;
  /** The folder that was removed, the branch that has its work, and the folder that has its `ignored` files, if any. */
  worktree?: { path: string; branch: string; hadLooseWork: boolean; ignored?: string };
  refs: number;
  kept?: string;
}

/** Cleans up after some runs. `all` are the project's runs, whose snapshots may be the same ones. */
export async function cleanRuns(chosen: RunHandle[], all: RunHandle[]): Promise<Cleaned[]> {
  const needed = new Set<string>();
  for (const handle of all) {
    const { state } = await handle.read();
    const commands = [...state.phases.values()]
      .flatMap((phase) => phase.commands ?? [])
      .flatMap(({ tree }) => tree ?? []);
    const isKept = isOpen(state.status) || !chosen.includes(handle);
    for (const tree of await treesOf(
      handle.storage,
      isKept ? await snapshotsEver(handle) : [...snapshotsInUse(state), ...commands],
    ))
      needed.add(tree);
  }
  const results: Cleaned[] = [];
  for (const handle of chosen) {
    const { id } = handle.latest.state;
    const cleaning = handle.asSupervisor(() => cleanRun(handle, needed), { hasAgent: false });
    const whyKept = (error: unknown) =>
      error instanceof RunthroughError ? { refs: 0, kept: error.message } : Promise.reject(error);
    results.push({ id, ...(await cleaning.catch(whyKept)) });
  }
  // Most children have nothing of their own to remove.
  const isChild = (id: string): boolean => chosen.some(({ latest }) => latest.state.id === id && latest.state.parent);
  return results.filter(({ id, worktree, refs, kept }) => !isChild(id) || worktree || refs > 0 || kept);
}

async function cleanRun(handle: RunHandle, needed: Set<string>): Promise<Omit<Cleaned, 'id'>> {
  const { status, pullRequest, parent, id, ...state } = (await handle.read()).state;
  const worktree = parent && !parent.tree ? undefined : state.worktree;
  if (isOpen(status)) return { refs: 0, kept: `It is ${status}. Complete it or cancel it first.` };
  if (pullRequest?.state === 'open' && status === 'complete')
    return {
      refs: 0,
      kept: `Its pull request was open when last seen. If it no longer is, run "runthrough advance ${id}".`,
    };
  const { home, env, hasLostWorktree } = handle.project;
  const layout = gitLayoutOf(home, env);
  if (!layout) return { refs: 0 };
  const removed =
    worktree && !hasLostWorktree ? await removeWorktree(handle, await handle.open(), layout.top) : undefined;
  if (worktree) {
    const worktrees = await handle.project.worktreesDir();
    removeFolder(trashOf(worktrees, id));
    if (!entryAt(join(worktrees, id))) forgetWorktree(layout.commonDir, join(worktrees, id));
    if (parent) await git(home, ['update-ref', '-d', baseRefOf(id)], env);
  }

  const existing = await git(home, ['for-each-ref', '--format=%(objectname)', SNAPSHOT_REFS], env);
  const unneeded = (await treesOf(handle.storage, await snapshotsEver(handle))).filter(
    (tree) => !needed.has(tree) && existing.includes(tree),
  );
  const refs = unneeded.map((tree) => `${SNAPSHOT_REFS}/${tree}`);
  await git(home, ['update-ref', '--stdin'], env, { input: refs.map((ref) => `delete ${ref}\n`).join('') });
  return { worktree: removed, refs: refs.length };
}

const trashOf = (worktrees: string, id: string): string => join(worktrees, `.${id}.removed`);

/** Each step leaves the work whole: it is committed, artifacts and ignored files are copied, and the folder goes with one rename. */
async function removeWorktree(handle: RunHandle, run: Run, mainTop: string): Promise<Cleaned['worktree']> {
  const { project, storage } = handle;
  const { id, seq, worktree } = run.state;
  const repository = await wholeRepository(project);
  if (!repository || !worktree) return undefined;
  const { root: top, env } = repository;
  for (const path of (await WorkingFiles.scan(repository)).inner.nested) {
    const folder = join(top, path);
    if (!entryAt(join(folder, '.git'))) continue;
    const unpushed = await git(folder, ['rev-list', '-1', '--all', '--not', '--remotes', '--tags'], offline(env)).catch(
      () => 'none',
    );
    if (unpushed || (await commitAt(folder, env))?.endsWith('+'))
      throw new RunthroughError(
        'usage',
        `${folder} is a repository with work that is nowhere else. Push that, or undo it.`,
      );
  }
  const loose = (): Promise<string> => repository.git(['status', '--porcelain', '-uall', '--ignore-submodules=dirty']);
  const hadLooseWork = (await loose()) !== '';
  if (hadLooseWork)
    await commitWorktree(project, run, { trailer: `Runthrough-Loose: ${id} ${seq} ${Date.now()}`, isLoose: true });
  // A scan also sees the files at which git has been told not to look.
  const files = await WorkingFiles.scan(repository);
  const left = [...files.differing, ...(await loose()).split('\n').map((line) => line.slice(3))].find(
    (path) => path && !isClutter(path),
  );
  if (left !== undefined)
    throw new RunthroughError(
      'usage',
      `${join(top, left)} has changes, and is outside the project or hidden from git. Commit them, or undo them.`,
    );

  await handle.saveFiles();
  const kept = storage.localPath(KEPT_ARTIFACTS);
  const { dir } = handle.facts(run).reader;
  removeFolder(kept);
  if (entryAt(dir)) cpSync(dir, kept, { recursive: true, verbatimSymlinks: true });
  const to = storage.localPath(LOCAL_FILES.ignored(seq));
  const ignored = keepIgnored(files, { mainTop, except: dir, to }) > 0 ? to : undefined;
  const trash = trashOf(await project.worktreesDir(), id);
  removeFolder(trash);
  renameSync(top, trash);
  await handle.read();
  return { path: top, branch: worktree.branch, hadLooseWork, ignored };
}

const snapshotsEver = async (handle: RunHandle): Promise<string[]> => snapshotsIn(await handle.entriesSince(0));
