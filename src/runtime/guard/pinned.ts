import { join } from 'node:path';
import { isFolder, readIfPresent, replaceFile } from '../../base/fs/files.js';
import { tryParseJson } from '../../base/json.js';

/** A value that is taken once, before an agent can change what it is made from, and then kept in the run's folder. */
export function pinned<T>(runDir: string, name: string, take: () => T): T {
  const stored = readPinned<T>(runDir, name);
  if (stored !== undefined) return stored;
  const value = take();
  pin(runDir, name, value);
  return value;
}

export function readPinned<T>(runDir: string, name: string): T | undefined {
  return tryParseJson(readIfPresent(join(runDir, 'pinned', `${name}.json`))?.toString() ?? '') as T | undefined;
}

export function pin(runDir: string, name: string, value: unknown): void {
  // A command in the first phase's `when` runs before the run has a folder.
  if (isFolder(runDir)) replaceFile(join(runDir, 'pinned', `${name}.json`), JSON.stringify(value));
}
