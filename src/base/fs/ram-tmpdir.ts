import { accessSync, constants, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';

const IN_MEMORY = '/dev/shm';
/** A container's is often 64 MB, which one fixture could fill. */
const LEAST_FREE_BYTES = 2 ** 29;

let isUsable: boolean | undefined;

/** For small files that are soon removed: Linux's folder in memory, unless TMPDIR names another. */
export function ramTmpDir(): string {
  if (process.platform !== 'linux' || process.env.TMPDIR) return tmpdir();
  try {
    if (isUsable === undefined) accessSync(IN_MEMORY, constants.W_OK);
    isUsable ??= freeBytes() >= LEAST_FREE_BYTES;
  } catch {
    isUsable = false;
  }
  return isUsable ? IN_MEMORY : tmpdir();
}

function freeBytes(): number {
  const { bavail, bsize } = statfsSync(IN_MEMORY);
  return bavail * bsize;
}
