// Frees the disk that this clone's copy of a tree of runs takes. The store has all of it, so the next command brings it back.
import { isDeepStrictEqual } from 'node:util';
import { git } from '../../base/process/git.js';
import { removeCopy, requireRepository, withLocalChanges } from './checkout-copy.js';
import type { CheckoutVersion } from './checkpoint.js';
import { presentVersions } from './file-versions.js';
import { packsRefOf } from './packs.js';
import { artifactsIn, placeOf, type SyncContext, storageOf } from './pull.js';

async function hasOwnChanges(context: SyncContext, owner: string, version: CheckoutVersion): Promise<boolean> {
  const place = placeOf(context, owner);
  if (place.hasLostWorktree) return false;
  const repository = await requireRepository(place);
  const located = { run: context.run, storage: storageOf(context, owner, place) };
  return (
    place.root === place.home ||
    (await repository.resolve('HEAD')) !== version.head ||
    !isDeepStrictEqual(await presentVersions(artifactsIn(context, owner), {}), version.artifacts) ||
    (await withLocalChanges(located, repository, { ...context.checkpoint, tree: version.tree })).edits.length > 0
  );
}

/** Removes the worktrees, unless an agent or a person has changed one. Resolves to whether it did. Their branches stay. */
export async function dropCheckouts(context: SyncContext): Promise<boolean> {
  const { top, synced } = context;
  const checkouts = Object.entries(synced.checkouts);
  if (Object.keys(synced.supervised).length > 0) return false;
  for (const [owner, version] of checkouts) if (await hasOwnChanges(context, owner, version)) return false;
  for (const [owner] of checkouts) await removeCopy(top.project, owner);
  await git(top.project.home, ['update-ref', '-d', packsRefOf(top.id)], top.project.env);
  return true;
}
