// Puts what one run has changed in this clone into a checkpoint, with the git objects that its entries name.
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { whyNotOn } from '../../checkout/git/unfinished.js';
import type { Run } from '../../engine/commands.js';
import type { Entry } from '../../engine/entries.js';
import { BLOBS } from '../../store/layout.js';
import { writesProject } from '../../workflow/children.js';
import { artifactsDirOf } from '../../workflow/workflow.js';
import { snapshotsIn, treesOf } from '../files/snapshot.js';
import { pushedRefOf, requireRepository, withLocalChanges } from './checkout-copy.js';
import { type CheckoutVersion, checkoutOwnerOf, type RunScope } from './checkpoint.js';
import { presentVersions } from './file-versions.js';
import { addLfsFiles, addPack } from './packs.js';
import { artifactsIn, folderOf, placeOf, type SyncContext, storageOf } from './pull.js';

/** The git objects that must be stored with the files: those that these entries name, and other trees. */
export interface NamedObjects {
  entries?: Entry[];
  trees?: string[];
}

/** Children that share a checkout each change their own part of it, perhaps on different machines. */
export function scopeIn({ workflow, state }: Run, artifactsDir: string): RunScope {
  const owner = checkoutOwnerOf(state);
  if (owner === state.id) return { owner, prefix: '', hasCode: true };
  const prefix = `${artifactsDirOf(workflow, state.id).slice(artifactsDir.length + 1)}/`;
  return { owner, prefix, hasCode: writesProject(workflow) };
}

/** Changes the checkpoint, and `synced` with it. This clone must be in step with that checkpoint. */
export async function captureFiles(context: SyncContext, { entries = [], trees = [] }: NamedObjects): Promise<void> {
  const { run, top, checkpoint, synced } = context;
  const { id, parent, firstBase: base = '' } = run.state;
  const scope = scopeIn(run, checkpoint.artifactsDir);
  if (parent && scope.owner !== id) delete checkpoint.checkouts[id];
  const version = await captureCheckout(context, scope);
  const storage = storageOf(context, id);
  const folder = checkpoint.folders[id];
  checkpoint.folders[id] = {
    ...folder,
    files: await presentVersions(folderOf(context, id), folder?.files ?? {}, top),
    reconciled: Number.parseInt((await storage.get(BLOBS.reconciled))?.toString() ?? '0', 10),
  };
  synced.folders[id] = checkpoint.folders[id];
  const merges = entries.flatMap((entry) => (entry.event === 'run.base_moved' && entry.merge) || []);
  const updates = [...merges, ...entries.flatMap((entry) => ('update' in entry && entry.update) || [])];
  await addPack(await requireRepository(top.project), top, checkpoint, {
    base,
    commits: [version.head, version.pushed ?? [], merges.flatMap(({ head, commit }) => [head, commit])].flat(),
    trees: [
      ...[trees, parent?.tree ?? [], await treesOf(storage, snapshotsIn(entries))].flat(),
      ...entries.flatMap((entry) => (entry.event === 'run.conflicted' ? entry.tree : [])),
      ...updates.flatMap(({ before, after }) => [before, after]),
      ...(version.tree === version.head || version.tree === base ? [] : [version.tree]),
    ],
  });
}

async function captureCheckout(context: SyncContext, { owner, prefix, hasCode }: RunScope): Promise<CheckoutVersion> {
  const { run, top, checkpoint, synced, isHome } = context;
  const { worktree, branch, firstBase: base = '' } = run.state;
  const version = { ...(checkpoint.checkouts[owner] ?? { worktree, head: base, tree: base, artifacts: {} }) };
  checkpoint.checkouts[owner] = version;
  const place = placeOf(context, owner);
  const layout = gitLayoutOf(place.root, place.env);
  const isOriginal = worktree !== undefined || isHome;
  // With other work checked out, the files are not the run's.
  if (place.hasLostWorktree || !layout || (isOriginal && whyNotOn(layout, branch))) return version;
  version.artifacts = await presentVersions(artifactsIn(context, owner, prefix), version.artifacts, top);
  if (hasCode && isOriginal) {
    const repository = await requireRepository(place);
    const located = { run, storage: storageOf(context, run.state.id, place) };
    const [head, pushed, { tree, edits }] = await Promise.all([
      repository.resolve('HEAD'),
      worktree && repository.resolve(pushedRefOf(worktree.branch)),
      withLocalChanges(located, repository, { ...checkpoint, tree: version.tree }),
    ]);
    await addLfsFiles(
      repository,
      top,
      checkpoint,
      tree,
      edits.flatMap(({ path, after }) => (after ? path : [])),
    );
    Object.assign(version, { head: head ?? version.head, tree, pushed });
  }
  synced.checkouts[owner] = version;
  return version;
}
