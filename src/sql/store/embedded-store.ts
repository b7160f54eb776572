import { dirname, join } from 'node:path';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { makeFolder, readIfPresent, replaceFile } from '../../base/fs/files.js';
import { withLock } from '../../base/fs/lock.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { groupBy } from '../../base/group-by.js';
import { sha256 } from '../../base/hash.js';
import { field, numberAt, textAt, tryParseJson } from '../../base/json.js';
import { decode } from '../../input/encoding.js';
import { describeLocation, InvalidInput } from '../../input/problems.js';
import type { RunStatement } from '../postgres/cursor.js';
import { EmbeddedDatabase } from '../postgres/embedded.js';
import { type StoreArguments, type StoreClient, callFunction, STORE_FORMAT, STORE_TIMEOUT_MS, type StoreFunction } from './client.js';

const BATCH_SIZE = 500;
const KINDS = ['memory', 'tables', 'columns', 'evidence', 'formula'];

/**
 * The store's own functions, in PGlite with pgvector. The records are kept as lines of JSON and loaded from those, since
 * a data directory opens only in the release of PostgreSQL that made it, and only in one process at a time.
 */
export class EmbeddedStore implements StoreClient {
  private readonly database = new EmbeddedDatabase([join(packageRoot(), 'sql/store.sql')]);

  /** Memory is kept in `memoryFile`, and what can be embedded again in `cache`. */
  constructor(
    private readonly memoryFile: string,
    private readonly cache: string,
  ) {}

  async call(name: StoreFunction, args: StoreArguments): Promise<unknown> {
    const kinds = args.kind === undefined ? KINDS : [args.kind];
    if (name !== 'upsert_vector_records') {
      // A start takes a second, and most projects have nothing stored.
      if (kinds.every((kind) => !readIfPresent(this.fileOf(kind))?.length))
        return name === 'existing_vector_hashes' ? {} : [];
      return this.withRecords(kinds, (run) => callFunction(run, name, args));
    }
    const file = this.fileOf(args.kind ?? '');
    makeFolder(dirname(file));
    return withLock(`${file}.lock`, () =>
      this.withRecords(kinds, async (run) => {
        await run('delete from loaded where kind = $1', kinds);
        const count = await callFunction(run, name, args);
        const line = `(to_jsonb(r) || jsonb_build_object('format', ${STORE_FORMAT}, 'embedding', embedding::text::jsonb))::text`;
        const lines: unknown[] = [];
        for (let page = BATCH_SIZE; page === BATCH_SIZE; ) {
          const { rows } = await run(
            `select ${line} from runthrough_store.records r where kind = $1 order by collection, id offset ${lines.length} limit ${BATCH_SIZE}`,
            kinds,
          );
          page = rows.length;
          lines.push(...rows);
        }
        const text = `${lines.join('\n')}\n`;
        replaceFile(file, text);
        await run('insert into loaded values ($1, $2)', [...kinds, sha256(text)]);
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

  /** Other workspaces share the database, and other processes the files, so each call first makes the two agree. */
  private async withRecords<T>(kinds: string[], work: (run: RunStatement) => Promise<T>): Promise<T> {
    const { run, release } = await this.database.session(STORE_TIMEOUT_MS);
    try {
      await run('create table if not exists loaded (kind text, hash text)');
      for (const kind of kinds) {
        const bytes = readIfPresent(this.fileOf(kind)) ?? Buffer.of();
        const hash = sha256(bytes);
        if ((await run('select 1 from loaded where kind = $1 and hash = $2', [kind, hash])).rows.length > 0) continue;
        await run(
          'with gone as (delete from loaded where kind = $1) delete from runthrough_store.records where kind = $1',
          [kind],
        );
        for (const same of groupBy(parseRecords(this.fileOf(kind), bytes), (record) => textAt(record, 'collection'))) {
          // A merge may keep two lines for a record, in either order. The later counts, unless one is forgotten.
          const forgotten = same.filter((record) => field(record, 'metadata', 'forgotten'));
          const records = [
            ...new Map([...same, ...forgotten].map((record) => [textAt(record, 'id'), record])).values(),
          ];
          for (let at = 0; at < records.length; at += BATCH_SIZE)
            await callFunction(run, 'upsert_vector_records', {
              collection: textAt(same[0], 'collection'),
              kind,
              records: records.slice(at, at + BATCH_SIZE),
            });
        }
        await run('insert into loaded values ($1, $2)', [kind, hash]);
      }
      return await work(run);
    } finally {
      release();
    }
  }
}

function parseRecords(file: string, bytes: Buffer): unknown[] {
  const text = decode(bytes)?.text;
  if (text === undefined)
    throw new RunthroughError('damaged', `${file} is not text. Put it back from git or a backup.`);
  return text.split('\n').flatMap((written, at) => {
    if (written.trim() === '') return [];
    const record = tryParseJson(written);
    const place = { file, line: at + 1 };
    const format = numberAt(record, 'format');
    if (format > STORE_FORMAT) throw newerFormat(describeLocation(place), `it has format ${format}`);
    const isWhole = ['collection', 'id', 'hash', 'content', 'terms', 'metadata'].every((key) => field(record, key));
    if (isWhole) return [record];
    const remedy = 'Mend or remove it. After a merge, keep the lines of both sides.';
    throw new InvalidInput([{ ...place, message: 'this line is not a whole record.', remedy }]);
  });
}
