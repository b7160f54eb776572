import { mkdtempSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { entryAt, listFolder, makeFolder, readIfPresent, removeFolder, replaceFile } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';

const DAY_MS = 86_400_000;
const VALUE = 'value.json';

/** For each kind of entry: how many are kept, and for how many days after their last use. */
const RETENTION = {
  baseline: [50, 14],
  build: [2, 14],
  installed: [20, 30],
  setup: [6, 14],
  downloads: [20, 14],
  session: [50, 2],
} as const;
type EntryKind = keyof typeof RETENTION;

/** A cached JSON value, and the folder that holds the entry's files. */
export interface CacheEntry<T> {
  folder: string;
  value: T;
}

/** A project's cache, which no command in the sandbox can reach. An entry is a folder and a value, and never changes. */
export class ProofCache {
  readonly folder: string;

  constructor(env: NodeJS.ProcessEnv, name: string) {
    const { XDG_CACHE_HOME: caches = '', HOME = homedir() } = env;
    this.folder = realTarget(join(isAbsolute(caches) ? caches : join(HOME, '.cache'), 'runthrough', name));
  }

  /** The latest entry for a key. */
  find<T>(kind: EntryKind, key: unknown): CacheEntry<T> | undefined {
    const prefix = prefixOf(key);
    for (const { folder, name } of this.entries(kind)) {
      if (!name.startsWith(prefix)) continue;
      const value = tryParseJson(readIfPresent(join(folder, VALUE))?.toString() ?? '');
      if (value === undefined) continue;
      utimesSync(folder, new Date(), new Date());
      return { folder, value: value as T };
    }
    return undefined;
  }

  /** `fill` writes into the entry's final folder, and returns its value. If it throws, no entry is made. */
  async add<T>(kind: EntryKind, key: unknown, fill: (folder: string) => T | Promise<T>): Promise<CacheEntry<T>> {
    this.prune(kind);
    makeFolder(join(this.folder, kind));
    const folder = mkdtempSync(join(this.folder, kind, prefixOf(key)));
    try {
      const value = await fill(folder);
      replaceFile(join(folder, VALUE), JSON.stringify(value));
      return { folder, value };
    } catch (error) {
      removeFolder(folder);
      throw error;
    }
  }

  /** The most recently used come first. */
  private entries(kind: string): { folder: string; name: string; age: number }[] {
    return listFolder(join(this.folder, kind))
      .map(({ name }) => ({ name, folder: join(this.folder, kind, name) }))
      .map((entry) => ({ ...entry, age: Date.now() - (entryAt(entry.folder)?.mtimeMs ?? 0) }))
      .sort((a, b) => a.age - b.age);
  }

  /** An entry that was used in the last hour may be in use by another process. */
  private prune(kind: EntryKind): void {
    const [most, days] = RETENTION[kind];
    for (const [at, { folder, age }] of this.entries(kind).entries())
      if (age > days * DAY_MS || (at >= most && age > DAY_MS / 24)) removeFolder(folder);
  }
}

const prefixOf = (key: unknown): string => `${sha256(JSON.stringify(key)).slice(0, 24)}-`;
