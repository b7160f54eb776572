// What a long-lived process does for the runs that no job holds.
import { join } from 'node:path';
import { entryAt, listFolder } from '../base/fs/files.js';
import type { Runtime } from '../runtime/runtime.js';
import { LOCAL_FILES } from '../store/layout.js';
import { rowOf } from '../store/run-row.js';

const UNUSED_MS = 86_400_000;

/** The runs that wait for news from GitHub, or have something to send, and that no other process looks after. */
export async function* followedRuns(runtime: Runtime): AsyncGenerator<string> {
  const { shared, store } = runtime;
  const isFree = async (id: string): Promise<boolean> => !(await runtime.handle(id).supervisor());
  if (shared) {
    for (let id = await shared.followedAfter(''); id !== undefined; id = await shared.followedAfter(id))
      if (await isFree(id)) yield id;
    return;
  }
  for (const id of await store.list()) {
    const run = await runtime
      .handle(id)
      .read()
      .catch(() => undefined);
    if (run && rowOf(run).isFollowed && (await isFree(id))) yield id;
  }
}

/** Removes this clone's copies of shared runs that have not changed for a day. */
export async function dropUnusedCopies(runtime: Runtime): Promise<void> {
  const { runsDir } = runtime.project;
  for (const { name } of runtime.shared ? listFolder(runsDir) : []) {
    const usedAt = entryAt(join(runsDir, name, LOCAL_FILES.synced))?.mtimeMs ?? Date.now();
    if (Date.now() - usedAt < UNUSED_MS || !(await runtime.has(name))) continue;
    await runtime.handle(name).read();
    await runtime.handle(name).dropCopy();
  }
}
