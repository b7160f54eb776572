import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, readIfPresent, removeFile, replaceFile } from '../../base/fs/files.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import type { Database, QueryLimits, ResultSet } from '../db/database.js';
import { type DatabaseSession, readWithCursor } from './cursor.js';
import { PgliteWorker } from './pglite.js';

/** An in-memory PGlite database, loaded from SQL files. */
export class EmbeddedDatabase implements Database {
  /** A hash of the files and of our version, so it changes whenever the data may have. */
  readonly key: string;

  /** `cache` is a folder for its snapshot and its cached results. Other files there are deleted. */
  constructor(
    private readonly load: string[],
    private readonly cache?: string,
  ) {
    this.key = sha256([packageManifest().version, ...load.map((file) => sha256(readFileSync(file)))].join());
  }

  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet> {
    return readWithCursor(this, sql, limits);
  }

  /** Caches the result of a query that depends only on the files, so that later reads start no database. */
  async cached(sql: string, read: () => Promise<ResultSet>): Promise<ResultSet> {
    if (!this.cache) return read();
    const file = join(this.cache, `${this.key}-${sha256(sql).slice(0, 12)}.json`);
    const cached = tryParseJson(readIfPresent(file)?.toString() ?? '');
    if (cached) return cached as ResultSet;
    const rows = await read();
    for (const { name } of listFolder(this.cache)) if (!name.startsWith(this.key)) removeFile(join(this.cache, name));
    replaceFile(file, JSON.stringify(rows));
    return rows;
  }

  session(timeoutMs: number): Promise<DatabaseSession> {
    const snapshot = this.cache && join(this.cache, `${this.key}.tar.br`);
    return PgliteWorker.for(this.key).session({ load: this.load, snapshot }, timeoutMs);
  }

  close(): Promise<void> {
    return PgliteWorker.for(this.key).stop();
  }
}
