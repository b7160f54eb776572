// Carries a run's git objects through the store, as packs of what origin's default branch lacks. Unlike a push, that is
// fenced by a lease, publishes no unreviewed work, and needs no right to write to origin.
import { join } from 'node:path';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { entryAt, readIfFile } from '../../base/fs/files.js';
import { defaultBranch, readRef } from '../../checkout/git/refs.js';
import { fetchOrigin, gitOnline } from '../../checkout/git/remote.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { megabytes } from '../../input/limits.js';
import { BLOBS } from '../../store/layout.js';
import type { RunStorage } from '../run-storage.js';
import type { PackedObjects } from './checkpoint.js';

const PACK_BYTES = 100 * 2 ** 20;
const IDENTITY = ['-c', 'user.name=Runthrough', '-c', 'user.email=runthrough@localhost'];

/** The ref that keeps git from collecting the objects of a tree of runs. */
export const packsRefOf = (root: string): string => `refs/runthrough/shared/${root.replace(/\.lock$/, '-lock')}`;

const lfsFile = ({ layout }: GitRepository, hash: string): string =>
  join(layout.commonDir, 'lfs/objects', hash.slice(0, 2), hash.slice(2, 4), hash);

/** Those of some objects that the repository has. */
export async function presentObjects(repository: GitRepository, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const listed = await repository.git(['cat-file', '--batch-check=%(objectname)'], { input: `${ids.join('\n')}\n` });
  return listed.split('\n').filter((line) => ids.includes(line));
}

/** Stores a pack with those of the commits and trees that are new. `base` is the commit that the run began at. */
export async function addPack(
  repository: GitRepository,
  storage: RunStorage,
  objects: PackedObjects,
  wanted: { commits: string[]; trees: string[]; base: string },
): Promise<void> {
  const unpacked = (ids: string[]): Promise<string[]> =>
    presentObjects(
      repository,
      [...new Set(ids)].filter((id) => !objects.packed.includes(id)),
    );
  const [commits, trees] = [await unpacked(wanted.commits), await unpacked(wanted.trees)];
  if (commits.length + trees.length === 0) return;
  const published = commits.length > 0 ? await defaultBranch(repository) : undefined;
  for (const commit of commits) {
    const upstream = published?.startsWith('refs/remotes/') ? published : wanted.base || commit;
    const shared = (await repository.git(['merge-base', commit, upstream], { mayFindNothing: true })).trim();
    if (shared && !objects.needs.includes(shared)) objects.needs.push(shared);
  }
  const previous = objects.packs.slice(-1);
  let parents = [...previous, ...commits];
  for (const tree of trees.length > 0 ? trees : [`${commits[0]}^{tree}`]) {
    const args = [
      'commit-tree',
      '--no-gpg-sign',
      ...parents.flatMap((id) => ['-p', id]),
      '-m',
      `Files of ${storage.id}`,
      tree,
    ];
    parents = [(await repository.git([...IDENTITY, ...args])).trim()];
  }
  const [tip = ''] = parents;
  const input = `${[tip, ...[...previous, ...objects.needs].map((id) => `^${id}`)].join('\n')}\n`;
  const message = `The run ${storage.id} has over ${megabytes(PACK_BYTES)} of files that origin lacks. Push its base, or have git ignore what is generated.`;
  const limit = { bytes: PACK_BYTES, message };
  const pack = await repository.bytes(['pack-objects', '--revs', '--thin', '--stdout', '--quiet'], { input, limit });
  await storage.put(BLOBS.pack(tip), pack);
  await repository.git(['update-ref', packsRefOf(storage.id), tip]);
  objects.packs.push(tip);
  objects.packed.push(...commits, ...trees);
}

/** Stores the files that git-lfs has put in the place of these paths of a tree. */
export async function addLfsFiles(
  repository: GitRepository,
  storage: RunStorage,
  objects: PackedObjects,
  tree: string,
  paths: string[],
): Promise<void> {
  if (paths.length === 0 || !entryAt(join(repository.layout.commonDir, 'lfs/objects'))) return;
  const grep = ['--literal-pathspecs', 'grep', '-I', '-h', '-e', '^oid sha256:', tree, '--', ...paths];
  for (const [hash] of (await repository.git(grep, { mayFindNothing: true })).matchAll(/\b[0-9a-f]{64}$/gm)) {
    const bytes = objects.lfs.includes(hash) ? undefined : readIfFile(lfsFile(repository, hash));
    if (!bytes) continue;
    await storage.putCopy(hash, bytes);
    objects.lfs.push(hash);
  }
}

/** Gives this repository the objects that it lacks. `base` is needed even before there is a pack. */
export async function fetchPacks(
  repository: GitRepository,
  storage: RunStorage,
  objects: PackedObjects,
  base: string,
): Promise<void> {
  const { packs, needs, lfs } = objects;
  const [tip, ref] = [packs.at(-1), packsRefOf(storage.id)];
  if (tip && readRef(repository.layout, ref) === tip) return;
  await fetchCommits(repository, storage, tip ? needs : [base]);
  const known = packs.indexOf((await repository.resolve(ref)) ?? '');
  for (const commit of packs.slice(known + 1)) {
    const input = await storage.get(BLOBS.pack(commit));
    if (!input)
      throw new RunthroughError(
        'damaged',
        `The store has lost some code of the run ${storage.id}. Put the database back from a backup.`,
      );
    await repository.git(['unpack-objects', '-q', '--strict'], { input });
  }
  for (const hash of lfs.filter((one) => !entryAt(lfsFile(repository, one)))) {
    const bytes = await storage.getCopy(hash);
    if (bytes) storage.writeFile(lfsFile(repository, hash), bytes);
  }
  if (tip) await repository.git(['update-ref', ref, tip]);
}

async function fetchCommits(repository: GitRepository, { id, project }: RunStorage, commits: string[]): Promise<void> {
  const missing = async (): Promise<string[]> => {
    const present = await presentObjects(repository, commits);
    return commits.filter((commit) => !present.includes(commit));
  };
  if ((await missing()).length === 0) return;
  const checkout = { root: project.home, env: project.env };
  try {
    await project.durability.lock(join(project.stateDir, 'fetch.lock'), async () => {
      await fetchOrigin(checkout);
      const left = await missing();
      if (left.length > 0)
        await gitOnline(checkout, ['fetch', '--quiet', '--no-recurse-submodules', 'origin', ...left]);
    });
  } catch (error) {
    const [commit] = await missing();
    if (!commit) return;
    const problem = `The run ${id} builds on the commit ${commit.slice(0, 12)}, which this clone lacks and cannot fetch.`;
    throw new RunthroughError(
      'service',
      `${problem} Check that it is pushed, and that "git fetch" works here. ${messageOf(error)}`,
    );
  }
}
