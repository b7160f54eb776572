// Carries artifacts and a run's own files between a folder and the store, byte for byte.
import { chmodSync, cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, removeFolder, walkEntries } from '../../base/fs/files.js';
import { realTarget, staysInside, whyInternal } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { LIMITS } from '../../input/limits.js';
import { lookUp } from '../../workflow/workflow.js';
import type { RunStorage } from '../run-storage.js';
import type { FileVersions } from './checkpoint.js';

/** A folder, and which of the paths in it count. */
export interface SyncedFolder {
  dir: string;
  includes(path: string): boolean;
}

const hashIn = (version: string): string => version.slice(0, 64);

function readVersion(file: string): { version: string; bytes: Buffer } | undefined {
  const stats = entryAt(file);
  // A link, or a file that is far too large, is no usable artifact here, and so is absent elsewhere.
  if (!stats?.isFile() || stats.size > 2 * LIMITS.artifactBytes) return undefined;
  const bytes = readFileSync(file);
  return { version: sha256(bytes) + (stats.mode & 0o100 ? 'x' : ''), bytes };
}

/** `known`, with the files that count as they are now. With `storage`, those that are new are stored. */
export async function presentVersions(
  { dir, includes }: SyncedFolder,
  known: FileVersions,
  storage?: RunStorage,
): Promise<FileVersions> {
  const present = Object.entries(known).filter(([path]) => !includes(path));
  const stored = new Set(Object.values(known).map(hashIn));
  for (const [path] of walkEntries(dir, () => true)) {
    const file = includes(path) && !whyInternal(path) ? readVersion(join(dir, path)) : undefined;
    if (!file) continue;
    present.push([path, file.version]);
    if (!stored.has(hashIn(file.version))) await storage?.putCopy(hashIn(file.version), file.bytes);
  }
  return Object.fromEntries(present.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * Makes the changes from `before` to `after` in a folder. It can be repeated after a kill. A file that is not as `known`
 * has it was changed here, and is first copied to the path that `keep` gives.
 */
export async function applyVersions(
  { dir, includes }: SyncedFolder,
  { before, after, known = before }: { before: FileVersions; after: FileVersions; known?: FileVersions },
  storage: RunStorage,
  keep: (path: string) => string,
): Promise<void> {
  const paths = [...new Set([...Object.keys(before), ...Object.keys(after)])];
  // Removals come first, because a file may take the place of a folder.
  paths.sort((a, b) => Number(Object.hasOwn(after, a)) - Number(Object.hasOwn(after, b)));
  for (const path of paths.filter((one) => lookUp(before, one) !== lookUp(after, one))) {
    const [file, wanted] = [join(dir, path), lookUp(after, path)];
    if (!staysInside(path) || whyInternal(path) || !includes(path) || realTarget(dirname(file)) !== dirname(file))
      throw new RunthroughError(
        'damaged',
        `The store has a file for ${storage.id} at ${JSON.stringify(path)}, which is outside ${dir} or behind a link. Remove the link, if there is one.`,
      );
    const present = readVersion(file)?.version;
    if (present === wanted) continue;
    const bytes = wanted && (await storage.getCopy(hashIn(wanted)));
    if (wanted && !bytes)
      throw new RunthroughError(
        'damaged',
        `The store has lost ${path} of the run ${storage.id}. Put the database back from a backup.`,
      );
    if (entryAt(file) && (present === undefined || present !== lookUp(known, path))) {
      makeFolder(dirname(keep(path)));
      cpSync(file, keep(path), { recursive: true, verbatimSymlinks: true });
    }
    if (!bytes || present === undefined) removeFolder(file);
    if (!bytes) continue;
    storage.writeFile(file, bytes);
    const mode = entryAt(file)?.mode ?? 0;
    chmodSync(file, wanted?.endsWith('x') ? mode | 0o111 : mode & ~0o111);
  }
}
