import {
  closeSync,
  type Dirent,
  existsSync,
  fdatasyncSync,
  fsyncSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { systemCode } from './errors.js';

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

/** What is at a path, without following a link there. */
export function entryAt(path: string): Stats | undefined {
  return ifPresent(() => lstatSync(path, { throwIfNoEntry: false }));
}

export function isFolder(path: string): boolean {
  return ifPresent(() => statSync(path, { throwIfNoEntry: false }))?.isDirectory() ?? false;
}

/** The path as it is spelt on disk, with composed or decomposed accents, if it exists. */
export function spelling(path: string): string | undefined {
  const name = basename(path);
  const spellings = [path, join(dirname(path), name.normalize('NFD')), path.normalize('NFD')];
  return [...new Set(spellings)].find((one) => existsSync(one));
}

export function listFolder(path: string): Dirent[] {
  const entries = ifPresent(() => readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Everything below a folder that is not itself a folder, as sorted relative paths. Links are not followed. */
export function* walk(folder: string, enter: (name: string) => boolean = () => true, prefix = ''): Generator<string> {
  for (const entry of listFolder(folder)) {
    if (!entry.isDirectory()) yield prefix + entry.name;
    else if (enter(entry.name)) yield* walk(`${folder}/${entry.name}`, enter, `${prefix}${entry.name}/`);
  }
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
