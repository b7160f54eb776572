import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, readIfPresent, removeFile, replaceFile } from '../../base/fs/files.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { sha256 } from '../../base/hash.js';
import { tryParseJson } from '../../base/json.js';
import type { Database, QueryLimits, ResultSet } from '../db/database.js';
import { type DatabaseSession, readWithCursor } from './cursor.js';
import { PgliteWorker } from './pglite.js';

/** A database in memory, made from files of SQL. */
export class EmbeddedDatabase implements Database {
  /** Changes whenever the data can have, and with each release. */
  readonly key: string;

  /** `cache` is a folder of its own, for what makes the next start quicker or needless. */
  constructor(
    private readonly load: string[],
    private readonly cache?: string,
  ) {
    this.key = sha256([packageManifest().version, ...load.map((file) => sha256(readFileSync(file)))].join());
  }

  read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet> {
    return readWithCursor(this, sql, limits);
  }

  /** For a query whose rows follow from the files alone. Once they are kept, it starts no database. */
  async cached(sql: string, read: () => Promise<ResultSet>): Promise<ResultSet> {
    if (!this.cache) return read();
    const file = join(this.cache, `${this.key}-${sha256(sql).slice(0, 12)}.json`);
    const kept = tryParseJson(readIfPresent(file)?.toString() ?? '');
    if (kept) return kept as ResultSet;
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
