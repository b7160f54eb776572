// Finds out that a run's branch has taken in the default branch, and carries its snapshots over to the new base.
import { sha256 } from '../../base/hash.js';
import { SNAPSHOT_REFS } from '../../checkout/git/git-checkout.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { isAncestor, mergeBase, rebaseTree, scratchCommit } from '../../checkout/git/merge.js';
import { defaultBranch, readBranch, readRef } from '../../checkout/git/refs.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { diffTrees, SUBMODULE } from '../../checkout/git/trees.js';
import { whyNotOn } from '../../checkout/git/unfinished.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import type { BaseMove, Entry, FileHash } from '../../engine/entries.js';
import type { RunState } from '../../engine/state.js';
import type { RunStorage } from '../run-storage.js';
import { committedSettings } from './settings-files.js';
import { type FilesSnapshot, storedSnapshot } from './snapshot.js';

/** The base that a run has once `head` is checked out. It is the same one if `head` has nothing new of the default branch. */
export async function baseAt(repository: GitRepository, base: string, head: string): Promise<string> {
  const ref = await defaultBranch(repository);
  const local = ref?.replace('refs/remotes/origin/', 'refs/heads/');
  const own = `refs/heads/${readBranch(repository.layout)}`;
  let moved = base;
  for (const tip of (await repository.resolve(`${base}^{commit}`)) ? new Set([ref, local]) : []) {
    if (!tip || tip === own || !(await repository.resolve(tip))) continue;
    const [was, is] = await Promise.all([mergeBase(repository, moved, tip), mergeBase(repository, head, tip)]);
    if (!was || !is || was === is) continue;
    // The base also moves back, when a merge is undone. One that has commits which the default branch lacks keeps them.
    if (was === moved) moved = is;
    else if (await isAncestor(repository, was, is))
      moved = await scratchCommit(repository, await rebaseTree(repository, moved, was, is), moved, is);
  }
  return moved;
}

/** The base that a merge or a rebase by hand has given a run, if its ledger does not have it yet. */
export async function unrecordedBase({ base, branch }: RunState, project: Project): Promise<string | undefined> {
  const { root, env, hasLostWorktree } = project;
  const layout = base === undefined ? undefined : gitLayoutOf(root, env);
  if (!base || !layout || readRef(layout, 'HEAD') === base || hasLostWorktree || whyNotOn(layout, branch))
    return undefined;
  const repository = await GitRepository.open(layout, root, env);
  const moved = await baseAt(repository, base, 'HEAD');
  return moved === base || (await hasOwnCommits(repository, base, moved)) ? undefined : moved;
}

/** Work that was committed on this branch, and has since reached the default one, is still the run's own change. */
async function hasOwnCommits(repository: GitRepository, from: string, to: string): Promise<boolean> {
  const branch = readBranch(repository.layout);
  const log = branch ? await repository.git(['reflog', '--format=%H %gs', `refs/heads/${branch}`, '--']) : '';
  const made = log.split('\n').flatMap((line) => {
    const [commit = '', ...words] = line.split(' ');
    const action = words.join(' ');
    return /^(commit|cherry-pick)|\(finish\)/.test(action) && !action.endsWith(commit) ? commit : [];
  });
  const incoming = made.length > 0 ? await repository.git(['rev-list', `${from}..${to}`]) : '';
  return made.some((commit) => incoming.includes(commit));
}

/** The names of the snapshots that a run's state refers to. */
export function snapshotsInUse({ phases, review, finalTree }: RunState): string[] {
  const inPhases = [...phases.values()].flatMap(({ approval, baseline }) => [approval?.tree, baseline]);
  return [...new Set([...inPhases, review?.tree, finalTree].flatMap((name) => name ?? []))];
}

/** The name that a snapshot has after every move of the base among these entries. */
export function movedSnapshot(name: string, entries: Entry[]): string {
  return entries.reduce((now, entry) => (entry.event === 'run.base_moved' && entry.snapshots[now]) || now, name);
}

/** Stores each of a run's snapshots as it would be on another base, and describes that move. `entries` are its ledger. */
export async function moveTo(
  { workflow, state }: Run,
  storage: RunStorage,
  repository: GitRepository,
  { to, entries }: { to: string; entries: Entry[] },
): Promise<BaseMove> {
  const { base: from = to } = state;
  const [old, now] = await Promise.all(
    [from, to].map((commit) => committedSettings(storage.project, workflow, commit)),
  );
  const carried = (files: FileHash[] = []): FileHash[] => carrySettings(files, old ?? [], now ?? []);
  const submodules = (await diffTrees(repository, from, to)).filter(({ after }) => after?.mode === SUBMODULE);
  // A reviewer is shown what has changed since an earlier review, so those move too.
  const reviewed = entries.flatMap((entry) =>
    entry.event === 'review.requested' && entry.tree ? movedSnapshot(entry.tree, entries) : [],
  );
  const snapshots: Record<string, string> = {};
  for (const name of from === to ? [] : new Set([...snapshotsInUse(state), ...reviewed])) {
    const snapshot = await storedSnapshot(storage, name);
    if (snapshot?.tree === undefined || !(await repository.resolve(`${snapshot.tree}^{tree}`))) continue;
    const tree = await rebaseTree(repository, snapshot.tree, from, to);
    await repository.git(['update-ref', `${SNAPSHOT_REFS}/${tree}`, tree]);
    let moved: FilesSnapshot = { ...snapshot, tree, settings: snapshot.settings && carried(snapshot.settings) };
    for (const { path, before, after } of submodules)
      moved = withSubmoduleAt(moved, repository.inFolder([path]).join(), before?.id, after?.id ?? '');
    const bytes = Buffer.from(JSON.stringify(moved));
    snapshots[name] = sha256(bytes);
    await storage.putCopy(sha256(bytes), bytes);
  }
  if (to !== from) await repository.git(['update-ref', `refs/runthrough/bases/${to}`, to]);
  return { from, to, snapshots, settings: carried(state.settings?.files), conflicts: [] };
}

/** Each file that was as the old base has it becomes as the new one has it. */
function carrySettings(files: FileHash[], old: FileHash[], now: FileHash[]): FileHash[] {
  const isOld = (file: FileHash): boolean => old.some(({ path, hash }) => path === file.path && hash === file.hash);
  const isCarried = (path: string): boolean =>
    files.some((file) => file.path === path && isOld(file)) || ![...files, ...old].some((file) => file.path === path);
  return [...files.filter((file) => !isOld(file)), ...now.filter(({ path }) => isCarried(path))];
}

/** A submodule that the run had left alone follows the base. Its commit then stands for its files. */
function withSubmoduleAt(
  snapshot: FilesSnapshot,
  path: string,
  before: string | undefined,
  hash: string,
): FilesSnapshot {
  const { repositories = [], files } = snapshot;
  if (!path || repositories.find((one) => one.path === path)?.hash !== before) return snapshot;
  return {
    ...snapshot,
    files: files.filter((file) => !file.path.startsWith(`${path}/`)),
    repositories: [...repositories.filter((one) => one.path !== path), { path, hash }],
  };
}

/** The files that a merge by hand has touched, and that begin a conflict where the new base does not. */
export async function markedFiles(repository: GitRepository, { from, to }: BaseMove): Promise<string[]> {
  const merged = new Set((await diffTrees(repository, from, to)).map(({ path }) => path));
  const marked = await repository.git(['diff', '--name-only', '-z', '--no-textconv', '-G^<<<<<<< ', to, '--']);
  return repository.inFolder(marked.split('\0').filter((path) => merged.has(path)));
}
