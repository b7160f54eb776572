import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  fdatasyncSync,
  fsyncSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../errors.js';
import { realTarget } from './paths.js';

/** The result of a file operation, or undefined if its path does not exist. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    const code = systemCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function readIfPresent(path: string): Buffer | undefined {
  return ifPresent(() => readFileSync(path));
}

/** Follows links. Undefined unless they lead to a regular file, since reading a pipe would never end. */
export function readIfFile(path: string): Buffer | undefined {
  return entryAt(realTarget(path))?.isFile() ? readIfPresent(path) : undefined;
}

const SMALL = Buffer.allocUnsafe(2 ** 16);
const PLAINLY = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A short file, in three system calls. Undefined if it is longer. It follows no link, and waits for no pipe. */
export function readShort(path: string): Buffer | undefined {
  const length = withFile(path, PLAINLY, (fd) => readSync(fd, SMALL, 0, SMALL.length, 0));
  return length < SMALL.length ? Buffer.from(SMALL.subarray(0, length)) : undefined;
}

/** What is at a path, without following a link there. */
export function entryAt(path: string | Buffer): Stats | undefined {
  return ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function isFolder(path: string): boolean {
  return ifPresent(() => statSync(path, { throwIfNoEntry: false }))?.isDirectory() ?? false;
}

/** The path as it is spelt on disk, with composed or decomposed accents, if it exists. */
export function resolveUnicodePath(path: string): string | undefined {
  const name = basename(path);
  const spellings = [path, join(dirname(path), name.normalize('NFD')), path.normalize('NFD')];
  return [...new Set(spellings)].find((one) => existsSync(one));
}

export function listFolder(path: string): Dirent[] {
  const entries = ifPresent(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Everything below a folder that is not itself a folder, by sorted relative path. Links are not followed. */
export function* walkEntries(folder: string, enter = (_: string) => true, prefix = ''): Generator<[string, Dirent]> {
  for (const entry of listFolder(folder)) {
    if (!entry.isDirectory()) yield [prefix + entry.name, entry];
    else if (enter(entry.name)) yield* walkEntries(`${folder}/${entry.name}`, enter, `${prefix}${entry.name}/`);
  }
}

export function* walk(folder: string, enter?: (name: string) => boolean): Generator<string> {
  for (const [path] of walkEntries(folder, enter)) yield path;
}

/** Makes a folder and those above it. Node's `recursive` tries for ever where a file system has a parent and still says it is missing. */
export function makeFolder(path: string): void {
  if (isFolder(path)) return;
  if (dirname(path) !== path && !existsSync(dirname(path))) makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch (error) {
    if (!isFolder(path)) throw error;
  }
}

export function temporaryFolder(purpose: string): string {
  return realpathSync.native(mkdtempSync(join(tmpdir(), `runthrough-${purpose}-`)));
}

/** Removes a folder with fewer system calls than `rmSync`, which is left to deal with anything unusual. */
export function removeFolder(folder: string): void {
  try {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      (entry.isDirectory() ? removeFolder : unlinkSync)(`${folder}/${entry.name}`);
    }
    rmdirSync(folder);
  } catch {
    unlockFolders(folder);
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives the owner back the right to empty each folder, which a command may have taken away. Links are not followed. */
export function unlockFolders(folder: string): void {
  const stats = entryAt(folder);
  if (!stats?.isDirectory()) return;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(folder, stats.mode | 0o700);
  for (const entry of listFolder(folder)) if (entry.isDirectory()) unlockFolders(`${folder}/${entry.name}`);
}

export function withFile<T>(path: string, flags: string | number, use: (fd: number) => T, mode?: number): T {
  const fd = openSync(path, flags, mode);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

export interface WriteOptions {
  flags: string | number;
  sync: boolean;
  mode?: number;
}

export function writeFile(path: string, data: string | Uint8Array, { flags, sync, mode }: WriteOptions): void {
  const write = (fd: number): void => {
    writeFileSync(fd, data);
    if (sync) fdatasyncSync(fd);
  };
  withFile(path, flags, write, mode);
}

/** Makes the names in a folder survive a loss of power. Windows cannot open a folder, and has no need to. */
export function syncFolder(path: string): void {
  if (process.platform !== 'win32') withFile(path, 'r', fsyncSync);
}

export function removeFile(path: string): void {
  ifPresent(() => unlinkSync(path));
}

/** Whoever reads the file finds the old bytes or the new, and never a part. */
export function replaceFile(path: string, data: string | Uint8Array, draftBeside = path): void {
  const draft = `${draftBeside}.${randomUUID()}.draft`;
  makeFolder(dirname(path));
  try {
    writeFile(draft, data, { flags: 'wx', sync: true });
    renameSync(draft, path);
    syncFolder(dirname(path));
  } finally {
    removeFile(draft);
  }
}
