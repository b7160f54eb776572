// The packages that are installed in the checkout, for a project whose files do not say how to install them.
import { createHash, type Hash } from 'node:crypto';
import { basename, join } from 'node:path';
import { entryAt, isFolder, listFolder } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget } from '../../base/fs/paths.js';
import type { WorkingFiles } from '../../checkout/git/working-files.js';
import { PACKAGE_SCRATCH } from '../../sandbox/policy.js';
import type { ProofCache } from './cache.js';
import { copyFolder } from './copy-folder.js';

/** A language whose packages are installed inside the checkout. */
export type Ecosystem = 'node' | 'python';

/** A folder of installed packages at one moment. `path` is relative to the top of the repository. */
export interface PackageHashes {
  path: string;
  fingerprint: string;
}

/** Tools write these whenever they run. */
const isCache = (name: string): boolean => PACKAGE_SCRATCH.includes(name) || name === '__pycache__';

/** The ecosystem that a folder of packages belongs to. */
export const ecosystemOf = (path: string): Ecosystem => (basename(path) === 'node_modules' ? 'node' : 'python');

/** The ignored folders of packages, from the top. */
export function installedFolders({ ignored, repository }: WorkingFiles): string[] {
  const folders = ignored.flatMap((path) => {
    const parts = path.split('/');
    const at = parts.findIndex((part) => PACKAGE_FOLDERS.includes(part));
    return at === -1 ? [] : parts.slice(0, at + 1).join('/');
  });
  return [...new Set(folders)].filter((path) => isFolder(join(repository.root, path)));
}

function addStamps(hash: Hash, folder: string): void {
  for (const entry of listFolder(folder).filter(({ name }) => !isCache(name))) {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) addStamps(hash, path);
    else hash.update(`${path} ${entryAt(path)?.ctimeMs}\0`);
  }
}

/** Pins a folder of packages, with a fingerprint that changes whenever a file in it does. */
export function fingerprintOf(top: string, path: string): PackageHashes {
  const hash = createHash('sha256');
  addStamps(hash, realTarget(join(top, path)));
  return { path, fingerprint: hash.digest('hex') };
}

/** A copy of the folder as it was when it was pinned. Undefined if it has changed, and no copy was kept. */
export async function copyOfPinned(cache: ProofCache, top: string, pinned: PackageHashes): Promise<string | undefined> {
  const known = cache.find('installed', pinned);
  if (!known && fingerprintOf(top, pinned.path).fingerprint !== pinned.fingerprint) return undefined;
  const name = basename(pinned.path);
  const copy = (folder: string): true => {
    copyFolder(realTarget(join(top, pinned.path)), join(folder, name), (one) => isCache(one) && one !== '__pycache__');
    return true;
  };
  return join((known ?? (await cache.add('installed', pinned, copy))).folder, name);
}
