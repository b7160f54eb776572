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
  rmSync,
  type Stats,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../errors.js';
import { tryParseJson } from '../json.js';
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

/** A file's bytes, or undefined if it does not exist. */
export function readIfPresent(path: string): Buffer | undefined {
  return ifPresent(() => readFileSync(path));
}

/** Follows links. Undefined unless they lead to a regular file, since reading a pipe would never end. */
export function readIfFile(path: string): Buffer | undefined {
  return entryAt(realTarget(path))?.isFile() ? readIfPresent(path) : undefined;
}

const SHARED_BUFFER = Buffer.allocUnsafe(2 ** 16);
const NO_FOLLOW_NO_WAIT = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A short file, in three system calls. Undefined if it is longer. It follows no link, and waits for no pipe. */
export function readShort(path: string): Buffer | undefined {
  const length = withFile(path, NO_FOLLOW_NO_WAIT, (fd) => readSync(fd, SHARED_BUFFER, 0, SHARED_BUFFER.length, 0));
  return length < SHARED_BUFFER.length ? Buffer.from(SHARED_BUFFER.subarray(0, length)) : undefined;
}

/** What is at a path, without following a link there. */
export function entryAt(path: string | Buffer): Stats | undefined {
  return ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** Whether a path is a folder, or a link to one. */
export function isFolder(path: string): boolean {
  return ifPresent(() => statSync(path, { throwIfNoEntry: false }))?.isDirectory() ?? false;
}

/** The path as it is on disk, with its accents composed or decomposed. Undefined if it does not exist. */
export function resolveUnicodePath(path: string): string | undefined {
  const name = basename(path);
  const spellings = [path, join(dirname(path), name.normalize('NFD')), path.normalize('NFD')];
  return [...new Set(spellings)].find((one) => existsSync(one));
}

/** A folder's entries, sorted by name. A missing folder has none. */
export function listFolder(path: string): Dirent[] {
  const entries = ifPresent(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Everything below a folder that is not itself a folder, by sorted relative path. Links are not followed. */
export function* walkEntries(
  folder: string,
  enter = (_name: string, _path: string) => true,
  list = listFolder,
  prefix = '',
): Generator<[string, Dirent]> {
  for (const entry of list(folder)) {
    const path = prefix + entry.name;
    if (!entry.isDirectory()) yield [path, entry];
    else if (enter(entry.name, path)) yield* walkEntries(`${folder}/${entry.name}`, enter, list, `${path}/`);
  }
}

/** As `walkEntries`, with only the paths. */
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

/** Makes a temporary folder, and returns its real path. The caller removes it. */
export function temporaryFolder(purpose: string, parent = tmpdir()): string {
  return realpathSync.native(mkdtempSync(join(parent, `runthrough-${purpose}-`)));
}

/** Removes a folder with all that is in it, even what a command has made unreadable. */
export function removeFolder(folder: string): void {
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  try {
    remove();
  } catch {
    unlockFolders(folder);
    remove();
  }
}

/** Restores the owner's permissions on each folder, which a command may have removed. Links are not followed. */
export function unlockFolders(folder: string): void {
  const stats = entryAt(folder);
  if (!stats?.isDirectory()) return;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(folder, stats.mode | 0o700);
  for (const entry of listFolder(folder)) if (entry.isDirectory()) unlockFolders(`${folder}/${entry.name}`);
}

/** Opens a file for `use`, and closes it afterwards. */
export function withFile<T>(path: string, flags: string | number, use: (fd: number) => T, mode?: number): T {
  const fd = openSync(path, flags, mode);
  try {
    return use(fd);
  } finally {
    closeSync(fd);
  }
}

/** Writes a file in place. For an atomic write, use `replaceFile`. */
export function writeFile(
  path: string,
  data: string | Uint8Array,
  { flags, sync, mode }: { flags: string | number; sync: boolean; mode?: number },
): void {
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

/** Removes a file, if it exists. */
export function removeFile(path: string): void {
  ifPresent(() => unlinkSync(path));
}

/**
 * The one atomic write: a reader finds the old bytes or the new, and the file keeps its mode. The draft is written in
 * `draftFolder`, if that is given and on the same file system, so that a kill leaves nothing beside the file.
 */
export function replaceFile(
  path: string,
  data: string | Uint8Array,
  { sync = true, draftFolder }: { sync?: boolean; draftFolder?: string } = {},
): void {
  const present = entryAt(path);
  if (!present) makeFolder(dirname(path));
  const draft = `${draftFolder ?? dirname(path)}/.${randomUUID()}.draft`;
  try {
    writeFile(draft, data, { flags: 'wx', sync, mode: present?.isFile() ? present.mode : undefined });
    renameSync(draft, path);
    if (sync) syncFolder(dirname(path));
  } catch (error) {
    removeFile(draft);
    if (systemCode(error) !== 'EXDEV' || draftFolder === undefined) throw error;
    replaceFile(path, data, { sync });
  }
}

/** Adds a record to a file of JSON lines that only its owner can read. */
export function appendJsonLine(path: string, record: object): void {
  const size = entryAt(path)?.size;
  if (size === undefined) makeFolder(dirname(path));
  const append = (fd: number): void => {
    // A kill may have cut the last line short, and it must not spoil this one.
    const isTorn = size && readSync(fd, SHARED_BUFFER, 0, 1, size - 1) === 1 && SHARED_BUFFER[0] !== 10;
    writeFileSync(fd, `${isTorn ? '\n' : ''}${JSON.stringify(record)}\n`);
  };
  withFile(path, 'a+', append, 0o600);
}

/** The records in a file of JSON lines, without those that do not parse. */
export function readJsonLines(path: string): unknown[] {
  const lines = readIfPresent(path)?.toString().split('\n') ?? [];
  return lines.flatMap((line) => (line && tryParseJson(line)) || []);
}
