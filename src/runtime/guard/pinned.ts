// Values that are taken once, before an agent can change what they are made from, and then kept in the run's folder.

import { join } from 'node:path';
import { readIfPresent, replaceFile } from '../../base/fs/files.js';
import { tryParseJson } from '../../base/json.js';
import { LOCAL_FILES } from '../../store/layout.js';

/** The pinned value of this name. If there is none, `take` gives it. */
export function pinned<T>(runDir: string | undefined, name: string, take: () => T): T {
  const stored = readPinned<T>(runDir, name);
  if (stored !== undefined) return stored;
  const value = take();
  pin(runDir, name, value);
  return value;
}

/** The pinned value of this name, if there is one. */
export function readPinned<T>(runDir: string | undefined, name: string): T | undefined {
  const bytes = runDir === undefined ? undefined : readIfPresent(join(runDir, LOCAL_FILES.pinned(name)));
  return bytes && (tryParseJson(bytes.toString()) as T | undefined);
}

/** Pins a value, unless there is no run. */
export function pin(runDir: string | undefined, name: string, value: unknown): void {
  if (runDir !== undefined) replaceFile(join(runDir, LOCAL_FILES.pinned(name)), JSON.stringify(value));
}

/** The name of the time at which this clone last made a copy of a shared run's checkout. It stays on this machine. */
export const COPIED_HERE = 'copied-here';
