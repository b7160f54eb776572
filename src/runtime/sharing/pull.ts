// Brings this clone's files of a tree of runs into step with a checkpoint.
import { join } from 'node:path';
import { within } from '../../base/fs/paths.js';
import { updateWorkingFiles } from '../../checkout/git/apply-merge.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { whyNotOn } from '../../checkout/git/unfinished.js';
import type { Project } from '../../checkout/project.js';
import type { Run } from '../../engine/commands.js';
import { BLOBS, LEASES, LOCAL_FILES, SHARED_FILES } from '../../store/layout.js';
import { isUnder, requireRunId } from '../../store/run-id.js';
import { coveredBy } from '../../workflow/workflow.js';
import { removeChildWorktree } from '../files/child-worktree.js';
import { fillWorktree } from '../files/prepare-worktree.js';
import { COPIED_HERE, pin } from '../guard/pinned.js';
import { RunStorage } from '../run-storage.js';
import { addCopy, moveCopy, requireFreePlace, requireRepository, withLocalChanges } from './checkout-copy.js';
import {
  type CheckoutVersion,
  type Checkpoint,
  type RunScope,
  type SyncedState,
  standInWorktree,
  writeSynced,
} from './checkpoint.js';
import { applyVersions, presentVersions, type SyncedFolder } from './file-versions.js';
import { fetchPacks } from './packs.js';

/** A checkpoint, this clone's state, and the run for which they are compared. */
export interface SyncContext {
  run: Run;
  /** The top run's, in the main checkout. */
  top: RunStorage;
  checkpoint: Checkpoint;
  synced: SyncedState;
  /** Whether the top run began in this clone. */
  isHome: boolean;
}

/** Where one of the tree's checkouts is in this clone. */
export function placeOf({ top: { project }, checkpoint, isHome }: SyncContext, owner: string): Project {
  const { worktree } = checkpoint.checkouts[owner] ?? {};
  return worktree || !isHome ? project.inWorktree(standInWorktree(owner, innerFolderOf(project))) : project;
}

/** A project's folder in its repository. */
export const innerFolderOf = ({ home, env }: Project): string =>
  within(gitLayoutOf(home, env)?.top ?? home, home) ?? '';

/** The storage of one of the tree's runs, in a checkout. */
export const storageOf = ({ top }: SyncContext, id: string, project = top.project): RunStorage =>
  new RunStorage(id, top.store, project);

/** The artifacts of a checkout, or those below a prefix. */
export const artifactsIn = (context: SyncContext, owner: string, prefix = ''): SyncedFolder => ({
  dir: placeOf(context, owner).folder(context.checkpoint.artifactsDir),
  includes: (path) => path.startsWith(prefix),
});

/** The files in a run's own folder that are shared. */
export const folderOf = (context: SyncContext, id: string): SyncedFolder => ({
  dir: storageOf(context, id).dir,
  includes: (path) =>
    coveredBy(SHARED_FILES, path) && path !== LOCAL_FILES.pinned(COPIED_HERE) && !path.endsWith('.draft'),
});

/** The checkouts that a run needs: its own, those of the runs above it, and those that this clone has already. */
export const neededCheckouts = ({ run: { state }, checkpoint, synced }: SyncContext): string[] =>
  Object.keys(checkpoint.checkouts).filter(
    (owner) => owner === state.id || isUnder(owner, state.id) || owner in synced.checkouts,
  );

/** The runs whose supervisor here has been replaced by another, so that its unsaved work is void. */
export const overtakenRuns = ({ checkpoint, synced }: SyncContext): string[] =>
  Object.entries(synced.supervised).flatMap(([id, { fence }]) => (checkpoint.folders[id]?.fence === fence ? [] : id));

/** Updates the files, and `synced` with them. Each step can be repeated. What it overwrites of this clone's own is kept. */
export async function pullFiles(context: SyncContext): Promise<void> {
  const { top, run, checkpoint, synced } = context;
  for (const id of [...Object.keys(checkpoint.checkouts), ...Object.keys(checkpoint.folders)]) requireRunId(id);
  const stamp = new Date().toISOString().replace(/\W/g, '');
  const keep = (path: string): string => top.localPath(join(LOCAL_FILES.discarded, stamp, path));
  top.project.prepareFor(checkpoint.artifactsPattern);
  await fetchPacks(await requireRepository(top.project), top, checkpoint, run.state.firstBase ?? '');
  for (const id of overtakenRuns(context)) await discardWork(context, id, keep);
  for (const id of Object.keys(checkpoint.folders)) await pullFolder(context, id, keep);
  for (const owner of neededCheckouts(context)) await pullCheckout(context, owner, keep);
  for (const merged of Object.keys(synced.checkouts).filter((owner) => !(owner in checkpoint.checkouts))) {
    await removeChildWorktree(top.project, merged);
    delete synced.checkouts[merged];
  }
}

type Keep = (path: string) => string;

async function pullFolder(context: SyncContext, id: string, keep: Keep): Promise<void> {
  const { top, checkpoint, synced } = context;
  const [known, after, folder] = [synced.folders[id], checkpoint.folders[id], folderOf(context, id)];
  if (!after) return;
  const before = known?.files ?? (await presentVersions(folder, {}));
  await applyVersions(folder, { before, after: after.files, known: known?.files ?? {} }, top, keep);
  if (known?.reconciled !== after.reconciled) await markReconciled(context, id, after.reconciled);
  synced.folders[id] = after;
}

const markReconciled = (context: SyncContext, id: string, seq: number): Promise<void> =>
  storageOf(context, id).put(BLOBS.reconciled, `${seq} elsewhere`);

async function pullCheckout(context: SyncContext, owner: string, keep: Keep): Promise<void> {
  const { top, run, checkpoint, synced, isHome } = context;
  const after = checkpoint.checkouts[owner] as CheckoutVersion;
  const known = synced.checkouts[owner];
  const isOriginal = isHome && owner === top.id && !known;
  const [place, isMain] = [placeOf(context, owner), isHome && !after.worktree];
  if (!place.hasLostWorktree && (known || isOriginal)) {
    const layout = gitLayoutOf(place.root, place.env);
    // The person has other work checked out for now, and gets the run's artifacts once they are back.
    if (isMain && layout && whyNotOn(layout, run.state.branch)) return;
    const base = run.state.firstBase ?? '';
    const before = known ?? { head: base, tree: base, artifacts: {} };
    if (!isMain) await moveCopy(place, before, after, keep);
    if (!isMain && before.tree !== after.tree) synced.needSetup = [...new Set([...synced.needSetup, owner])];
    await applyVersions(artifactsIn(context, owner), { before: before.artifacts, after: after.artifacts }, top, keep);
  } else {
    await requireFreePlace(top.project, owner, after, {
      isClaimed: synced.claimed.includes(owner),
      packed: checkpoint.packed,
    });
    synced.claimed = [...new Set([...synced.claimed, owner])];
    delete synced.checkouts[owner];
    writeSynced(top.dir, synced);
    await makeCopy(context, owner, after, keep);
  }
  synced.checkouts[owner] = after;
}

async function makeCopy(context: SyncContext, owner: string, version: CheckoutVersion, keep: Keep): Promise<void> {
  const { top, run, synced } = context;
  await addCopy(top.project, owner, version);
  const place = placeOf(context, owner);
  await moveCopy(place, { head: version.head, tree: version.head }, version, keep);
  const artifacts = artifactsIn(context, owner);
  await applyVersions(artifacts, { before: await presentVersions(artifacts, {}), after: version.artifacts }, top, keep);
  await fillWorktree(run, place);
  pin(top.dir, COPIED_HERE, Date.now());
  synced.needSetup = [...new Set([...synced.needSetup, owner])];
}

/** Puts back what an agent changed here after the last checkpoint, since another machine has gone on from that. */
async function discardWork(context: SyncContext, id: string, keep: Keep): Promise<void> {
  const { top, run, checkpoint, synced } = context;
  const { owner, prefix, hasCode } = synced.supervised[id] as RunScope;
  const [checkout, folder, place] = [synced.checkouts[owner], synced.folders[id], placeOf(context, owner)];
  const revert = async (files: SyncedFolder, after: Record<string, string>): Promise<void> =>
    applyVersions(files, { before: await presentVersions(files, after), after, known: {} }, top, keep);
  if (checkout?.worktree && !place.hasLostWorktree) {
    const repository = await requireRepository(place);
    const located = { run, storage: storageOf(context, id, place) };
    const { tree } = hasCode
      ? await withLocalChanges(located, repository, { ...checkpoint, tree: checkout.tree })
      : checkout;
    if (tree !== checkout.tree) {
      await repository.git(['update-ref', `refs/runthrough/discarded/${tree}`, tree]);
      await updateWorkingFiles(repository, { before: tree, after: checkout.tree }, keep);
    }
    const head = (await repository.resolve('HEAD')) ?? checkout.head;
    if (owner === id) await moveCopy(place, { ...checkout, head }, checkout, keep);
    await revert(artifactsIn(context, owner, prefix), checkout.artifacts);
  }
  if (folder) await revert(folderOf(context, id), folder.files);
  await markReconciled(context, id, folder?.reconciled ?? 0);
  const storage = storageOf(context, id);
  for (const baseline of Object.values(BLOBS.baseline)) await storage.delete(baseline);
  // An agent that has yet to end may change more.
  if (!(await storage.machine.holder(id, LEASES.supervisor))) delete synced.supervised[id];
}
