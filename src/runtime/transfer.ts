// Moves runs between a project's files and a shared store. Each run goes with its children, whole or not at all.
import { cpSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError, toUserError } from '../base/errors.js';
import { entryAt, makeFolder, removeFolder, walk } from '../base/fs/files.js';
import { textAt } from '../base/json.js';
import { KEPT_ARTIFACTS } from '../checkout/artifacts/reader.js';
import { SNAPSHOT_REFS } from '../checkout/git/git-checkout.js';
import { isOpen } from '../engine/state.js';
import { FileRunStore } from '../store/file/file-store.js';
import { parseHead } from '../store/hash-chain.js';
import { BLOBS, LOGS, SHARED_FILES } from '../store/layout.js';
import { rowOf } from '../store/run-row.js';
import type { RunStore } from '../store/run-store.js';
import { recordingOf } from './facts/command-recording.js';
import { snapshotsIn, treesOf } from './files/snapshot.js';
import { readPinned } from './guard/pinned.js';
import type { RunHandle } from './run-handle.js';
import { RunStorage } from './run-storage.js';
import { Runtime } from './runtime.js';
import { captureFiles } from './sharing/capture.js';
import { requireRepository } from './sharing/checkout-copy.js';
import { parseCheckpoint, readSynced, writeSynced } from './sharing/checkpoint.js';
import { presentVersions } from './sharing/file-versions.js';
import { presentObjects } from './sharing/packs.js';
import { SharedFiles } from './sharing/shared-files.js';

/** What became of one top run. With a `problem`, it was left where it was. */
export interface Transferred {
  id: string;
  problem?: string;
}

/** In the state folder: the runs that were imported, as a backup. */
export const IMPORTED_RUNS = 'imported-runs';

const BLOB_FOLDERS = ['copies', 'marks', 'tape', BLOBS.proofs, 'sql'];
const SINGLE_BLOBS = [BLOBS.stopped, BLOBS.usage, BLOBS.github];

const filesRuntime = ({ root, project: { env, stateDir, durability } }: Runtime): Runtime =>
  new Runtime({ root, env, store: new FileRunStore(join(stateDir, 'runs'), durability) });

/** Does `work` for each top run, or for those that are named. It gets the run first, and then its descendants. */
async function forEachTree(
  from: Runtime,
  named: string[],
  work: (tree: [RunHandle, ...RunHandle[]]) => Promise<void>,
): Promise<Transferred[]> {
  const ids =
    named.length > 0 ? named : (await from.list()).flatMap((run) => ('error' in run || !run.parent ? run.id : []));
  const treeOf = async (id: string): Promise<[RunHandle, ...RunHandle[]]> => {
    const tree: [RunHandle, ...RunHandle[]] = [from.handle(id)];
    for (const child of (await tree[0].read()).state.childIds)
      if (await from.has(child)) tree.push(...(await treeOf(child)));
    return tree;
  };
  const results: Transferred[] = [];
  for (const id of ids) {
    try {
      const tree = await treeOf(id);
      const { parent } = tree[0].latest.state;
      if (parent) throw new RunthroughError('usage', `It is a child, and goes with ${parent.root}.`);
      for (const handle of tree)
        if (await handle.supervisor()) throw new RunthroughError('busy', 'An agent is at work on it. Stop that first.');
      await work(tree);
      results.push({ id });
    } catch (cause) {
      const error = toUserError(cause);
      if (!(error instanceof RunthroughError) || error.code === 'unavailable') throw error;
      results.push({ id, problem: error.message });
    }
  }
  return results;
}

/** Copies a run's blobs, its logs, and the files in its folder on this machine. */
async function copyRecords({ storage }: RunHandle, to: RunStore, dir: string): Promise<void> {
  const { id, store } = storage;
  const blobs = [...SINGLE_BLOBS];
  for (const folder of BLOB_FOLDERS) blobs.push(...(await store.listBlobs(id, folder)));
  for (const name of blobs.filter((one) => one !== LOGS.commands)) {
    const bytes = await storage.get(name);
    if (bytes) await to.putBlob(id, name, bytes, { sync: false });
  }
  for (const name of [LOGS.commands, ...(await store.listLogs(id, LOGS.transcripts))])
    for (const record of (await store.readLog(id, name)).slice((await to.readLog(id, name)).length))
      await to.appendLog(id, name, Object(record));
  makeFolder(dir);
  for (const name of [...SHARED_FILES, BLOBS.reconciled].filter((one) => entryAt(storage.localPath(one))))
    cpSync(storage.localPath(name), join(dir, name), { recursive: true, verbatimSymlinks: true });
}

async function copyLedger(handle: RunHandle, to: RunStore): Promise<void> {
  const { head, ledger } = await handle.exportLedger();
  const { latest } = handle;
  const isDue = latest.state.queuedAt !== undefined && latest.state.status === 'working';
  await to.append(latest.state.id, {
    offset: 0,
    text: ledger,
    head: parseHead(head) ?? { seq: 0, hash: '' },
    row: rowOf(latest),
    isDue,
  });
}

/** Moves the runs in a project's files to its shared store. */
export function importRuns(shared: Runtime, named: string[]): Promise<Transferred[]> {
  const local = filesRuntime(shared);
  return forEachTree(local, named, async (tree) => {
    const { store, project } = shared;
    for (const handle of tree.filter(({ project: place }) => !place.hasLostWorktree)) {
      await handle.open();
      await handle.auditPending();
    }
    const [top] = tree;
    const { id } = top.storage;
    if (await shared.has(id)) {
      // An import that was killed may have got this far.
      if (
        !(
          await shared
            .handle(id)
            .read()
            .then(() => shared.handle(id).exportLedger())
        ).ledger.startsWith((await top.exportLedger()).ledger)
      )
        throw new RunthroughError('usage', 'The store has another run of this id, or an earlier state of this one.');
    } else {
      for (const handle of tree) await copyRecords(handle, store, join(project.runsDir, handle.storage.id));
      await storeFiles(tree, new RunStorage(id, store, project));
      for (const handle of tree.toReversed()) await copyLedger(handle, store);
    }
    for (const { storage } of tree.toReversed()) {
      const backup = join(project.stateDir, IMPORTED_RUNS, `${Date.now()}-${storage.id}`);
      makeFolder(join(backup, '..'));
      renameSync(storage.dir, backup);
    }
  });
}

/** Stores the first checkpoint of runs that are not yet in the store. */
async function storeFiles(tree: [RunHandle, ...RunHandle[]], top: RunStorage): Promise<void> {
  const [{ latest: first, project, storage }] = tree;
  const { id, worktree, startedAt, finalTree } = first.state;
  const checkpoint = parseCheckpoint(undefined, first);
  const synced = { ...readSynced(top.dir, startedAt), claimed: tree.map((handle) => handle.storage.id) };
  const version = checkpoint.checkouts[id];
  const repository = await requireRepository(top.project);
  if (version && worktree && project.hasLostWorktree) {
    // `clean` has left the branch, unless that was deleted after a merge, and a copy of the artifacts.
    const tip = await repository.resolve(`refs/heads/${worktree.branch}`);
    const [ended] = await presentObjects(repository, await treesOf(storage, finalTree ? [finalTree] : []));
    const artifacts = await presentVersions({ dir: storage.localPath(KEPT_ARTIFACTS), includes: () => true }, {}, top);
    Object.assign(version, { head: tip ?? version.head, tree: tip ?? ended ?? version.tree, artifacts });
  }
  new SharedFiles(top).markAsHome(first.state);
  for (const handle of tree) {
    const { commands, readBlob } = await recordingOf(handle);
    const seen = await Promise.all(
      commands.map(async ({ tree: name = '' }) => JSON.parse((await readBlob(name))?.toString() ?? '{}')),
    );
    const pinned = [...walk(handle.storage.localPath('pinned'))].map((file) =>
      readPinned(handle.storage.dir, file.replace(/\.json$/, '')),
    );
    const trees = [...seen, ...pinned].flatMap((value) => textAt(value, 'tree') || []);
    await captureFiles(
      { run: handle.latest, top, checkpoint, synced, isHome: true },
      { entries: await handle.entriesSince(0), trees },
    );
  }
  await top.put(BLOBS.checkpoint, JSON.stringify(checkpoint));
  writeSynced(top.dir, synced);
}

/** Copies the runs in a shared store to the project's files, each with its worktree. The store keeps them. */
export function exportRuns(shared: Runtime, named: string[]): Promise<Transferred[]> {
  const local = filesRuntime(shared);
  const { runsDir, durability } = local.project;
  return forEachTree(shared, named, async (tree) => {
    if (await local.has(tree[0].storage.id))
      throw new RunthroughError('usage', "The project's files have a run of this id already.");
    const drafts = join(runsDir, '.export');
    removeFolder(drafts);
    const store = new FileRunStore(drafts, durability);
    const repository = await requireRepository(shared.project);
    for (const handle of tree) {
      const { run, facts } = await handle.view();
      const { storage } = handle;
      await copyLedger(handle, store);
      await copyRecords(handle, store, join(drafts, storage.id));
      const trees = await presentObjects(repository, await treesOf(storage, snapshotsIn(await handle.entriesSince(0))));
      await repository.git(['update-ref', '--stdin'], {
        input: trees.map((one) => `update ${SNAPSHOT_REFS}/${one} ${one}\n`).join(''),
      });
      if (!storage.isReviewCopy(run.state) || run.state.parent) continue;
      if (isOpen(run.state.status))
        throw new RunthroughError('usage', 'It is open and has no worktree. Export it in the clone where it began.');
      const { dir } = facts.reader;
      if (entryAt(dir))
        cpSync(dir, join(shared.root, dir.slice(handle.project.root.length)), { recursive: true, force: false });
    }
    for (const { storage } of tree.toReversed()) {
      removeFolder(join(runsDir, storage.id));
      renameSync(join(drafts, storage.id), join(runsDir, storage.id));
    }
    removeFolder(drafts);
  });
}
