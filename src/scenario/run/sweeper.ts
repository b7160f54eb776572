import { readdirSync, unlinkSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { setImmediate as turn } from 'node:timers/promises';
import { removeFolder } from '../../base/fs/files.js';

const MOST_AT_ONCE = 32;

/** Removes temporary projects while the next scenarios play, since each folder that goes can wait on the disk. */
export class Sweeper {
  private readonly pending = new Set<Promise<void>>();

  /** Resolves once there is room for another, which is usually before this one is gone. */
  async sweep(root: string): Promise<void> {
    const removal = remove(root).finally(() => this.pending.delete(removal));
    this.pending.add(removal);
    // A scenario may never wait for anything, and the removals go on only when this thread does.
    await (this.pending.size < MOST_AT_ONCE ? turn() : Promise.race(this.pending));
  }

  async finish(): Promise<void> {
    await Promise.all(this.pending);
  }
}

async function remove(root: string): Promise<void> {
  try {
    for (const folder of emptied(root)) await rmdir(folder);
  } catch {
    removeFolder(root);
  }
}

/** Removes the files, and returns the folders, innermost first. */
function emptied(folder: string): string[] {
  const inner = readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return emptied(path);
    unlinkSync(path);
    return [];
  });
  return [...inner, folder];
}
