import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../base/hash.js';
import { packageManifest } from '../../base/package-root.js';
import { readOnly, type Session } from './cursor.js';
import type { Database, Limits, Rows } from './database.js';
import { Engine } from './engine.js';

/** A database in memory, made from files of SQL. */
export class Embedded implements Database {
  /** Changes whenever the data can have. */
  readonly key: string;

  /** `cache` is a folder for a snapshot, from which the next start is quicker. */
  constructor(
    private readonly load: string[],
    private readonly cache?: string,
  ) {
    this.key = sha256([packageManifest().version, ...load.map((file) => sha256(readFileSync(file)))].join());
  }

  read(sql: string, limits: Limits): AsyncGenerator<Rows> {
    return readOnly(this, sql, limits);
  }

  session(timeoutMs: number): Promise<Session> {
    const snapshot = this.cache && join(this.cache, `${this.key}.tgz`);
    return Engine.for(this.key).session({ load: this.load, snapshot }, timeoutMs);
  }

  close(): Promise<void> {
    return Engine.for(this.key).stop();
  }
}
