import { dirname, join } from 'node:path';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { makeFolder, readIfPresent, replaceFile } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { groupBy } from '../../base/group-by.js';
import { sha256 } from '../../base/hash.js';
import { field, numberAt, textAt, tryParseJson } from '../../base/json.js';
import { withLock } from '../../base/process/lock.js';
import { decodeExactly } from '../../input/encoding.js';
import { describeLocation, InvalidInput } from '../../input/problems.js';
import type { RunStatement } from '../postgres/cursor.js';
import { EmbeddedDatabase } from '../postgres/embedded.js';
import { callFunction, STORE_FORMAT, STORE_TIMEOUT_MS, type StoreClient, type StoreFunction } from './client.js';

const BATCH_SIZE = 500;

/**
 * Runs the store's SQL functions in PGlite with pgvector. Records are saved as JSON Lines and reloaded from there,
 * because a data directory opens only in the PostgreSQL release that made it, and in one process at a time.
 */
export class EmbeddedStore implements StoreClient {
  private readonly database = new EmbeddedDatabase([join(packageRoot(), 'sql/store.sql')]);

  /** Memories are saved in `memoryFile`. Other records can be embedded again, so they go in `cache`. */
  constructor(
    private readonly memoryFile: string,
    private readonly cache: string,
  ) {}

  async call(name: StoreFunction, args: object): Promise<unknown> {
    const kind = textAt(args, 'kind');
    const file = this.fileOf(kind);
    if (name !== 'upsert_vector_records') {
      // Starting PGlite takes a second, and most projects have nothing stored.
      if (!readIfPresent(file)?.length) return name === 'existing_vector_hashes' ? {} : [];
      return this.withRecords(kind, (run) => callFunction(run, name, args));
    }
    makeFolder(dirname(file));
    return withLock(`${file}.lock`, () =>
      this.withRecords(kind, async (run) => {
        await run('delete from loaded where kind = $1', [kind]);
        const count = await callFunction(run, name, args);
        const text = await dumpRecords(run, kind);
        replaceFile(file, text);
        await run('insert into loaded values ($1, $2)', [kind, sha256(text)]);
        return count;
      }),
    );
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private fileOf(kind: string): string {
    return kind === 'memory' ? this.memoryFile : join(this.cache, `${kind}.jsonl`);
  }

  /** Reloads the file if it differs, since other workspaces share the database and other processes share the file. */
  private async withRecords<T>(kind: string, work: (run: RunStatement) => Promise<T>): Promise<T> {
    const { run, release } = await this.database.session(STORE_TIMEOUT_MS);
    try {
      await run('create table if not exists loaded (kind text, hash text)');
      const bytes = readIfPresent(this.fileOf(kind)) ?? Buffer.of();
      const hash = sha256(bytes);
      if ((await run('select 1 from loaded where kind = $1 and hash = $2', [kind, hash])).rows.length === 0) {
        await run('delete from loaded where kind = $1', [kind]);
        await loadRecords(run, kind, parseRecords(this.fileOf(kind), bytes));
        await run('insert into loaded values ($1, $2)', [kind, hash]);
      }
      return await work(run);
    } finally {
      release();
    }
  }
}

/** Replaces all records of a kind. */
async function loadRecords(run: RunStatement, kind: string, all: unknown[]): Promise<void> {
  await run('delete from runthrough_store.records where kind = $1', [kind]);
  for (const group of groupBy(all, (record) => textAt(record, 'collection'))) {
    const collection = textAt(group[0], 'collection');
    // A git merge may keep two lines for a record, in either order. The later wins, unless one is forgotten.
    const forgotten = group.filter((record) => field(record, 'metadata', 'forgotten'));
    const records = [...new Map([...group, ...forgotten].map((record) => [textAt(record, 'id'), record])).values()];
    while (records.length > 0)
      await callFunction(run, 'upsert_vector_records', { collection, kind, records: records.splice(0, BATCH_SIZE) });
  }
}

/** All records of a kind, as JSON Lines. */
async function dumpRecords(run: RunStatement, kind: string): Promise<string> {
  const query = `select (to_jsonb(r) || jsonb_build_object('format', ${STORE_FORMAT}, 'embedding', embedding::text::jsonb))::text
    from runthrough_store.records r where kind = $1 order by collection, id limit ${BATCH_SIZE}`;
  const lines: unknown[] = [];
  for (let offset = 0; lines.length === offset; offset += BATCH_SIZE)
    lines.push(...(await run(`${query} offset ${offset}`, [kind])).rows);
  return `${lines.join('\n')}\n`;
}

function parseRecords(file: string, bytes: Buffer): unknown[] {
  const text = decodeExactly(bytes);
  if (text === undefined)
    throw new RunthroughError('damaged', `${file} is not UTF-8 text. Restore it from git or a backup.`);
  return text.split('\n').flatMap((line, at) => {
    if (line.trim() === '') return [];
    const record = tryParseJson(line);
    const location = { file, line: at + 1 };
    const format = numberAt(record, 'format');
    if (format > STORE_FORMAT) throw newerFormat(describeLocation(location), `it has format ${format}`);
    const isComplete = ['collection', 'id', 'hash', 'content', 'terms', 'metadata'].every((key) => field(record, key));
    if (isComplete) return [record];
    const remedy = 'Fix or remove it. After a merge, keep the lines of both sides.';
    throw new InvalidInput([{ ...location, message: 'this line is not a complete record.', remedy }]);
  });
}
