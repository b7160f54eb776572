import { dirname, join } from 'node:path';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { makeFolder, readIfPresent, replaceFile } from '../../base/fs/files.js';
import { field, listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import { withLock } from '../../base/process/lock.js';
import { decodeExactly } from '../../input/encoding.js';
import { describeLocation, InvalidInput } from '../../input/problems.js';
import { STORE_FORMAT, type StoreClient, type StoreFunction } from './client.js';

/** One line of a store's file. */
interface StoredRecord {
  collection: string;
  id: string;
  hash: string;
  content: string;
  terms: string[];
  metadata: object;
  model?: string | null;
  embedding?: number[] | null;
}

/** The records of a file by collection and id, each with its line, so that saving one rewrites no other. */
type RecordsByKey = Map<string, { record: StoredRecord; line: string }>;

const keyOf = (collection: string, id: unknown): string => `${collection}\0${id}`;
const isForgotten = ({ metadata }: StoredRecord): boolean => 'forgotten' in metadata;
const byId = (a: { id: string }, b: { id: string }): number => (a.id < b.id ? -1 : 1);

/** The functions of `sql/store.sql`, over JSON Lines files. It starts no database, so a search stays quick. */
export class EmbeddedStore implements StoreClient {
  private readonly parsed = new Map<string, { bytes: Buffer; records: RecordsByKey }>();

  /** Memories are saved in `memoryFile`. Other records can be embedded again, so they go in `cache`. */
  constructor(
    private readonly memoryFile: string,
    private readonly cache: string,
  ) {}

  async call(name: StoreFunction, args: object): Promise<unknown> {
    const [collection, kind] = [textAt(args, 'collection'), textAt(args, 'kind')];
    const file = kind === 'memory' ? this.memoryFile : join(this.cache, `${kind}.jsonl`);
    if (name === 'upsert_vector_records')
      return this.upsert(file, collection, kind, listAt(args, 'records') as StoredRecord[]);
    const records = this.read(file);
    if (name === 'existing_vector_hashes')
      return Object.fromEntries(listAt(args, 'ids').map((id) => [id, records.get(keyOf(collection, id))?.record.hash]));
    const live = [...records.values()]
      .map(({ record }) => record)
      .filter((record) => record.collection === collection && !isForgotten(record));
    return searchSimilar(live, args);
  }

  async close(): Promise<void> {
    this.parsed.clear();
  }

  private upsert(file: string, collection: string, kind: string, given: StoredRecord[]): Promise<number> {
    makeFolder(dirname(file));
    return withLock(`${file}.lock`, async () => {
      const records = new Map(this.read(file));
      for (const { model = null, embedding = null, ...rest } of given) {
        const record = { ...rest, collection, model, embedding };
        records.set(keyOf(collection, record.id), {
          record,
          line: JSON.stringify({ format: STORE_FORMAT, kind, ...record }),
        });
      }
      const lines = [...records].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, { line }]) => `${line}\n`);
      const bytes = Buffer.from(lines.join(''));
      replaceFile(file, bytes);
      this.parsed.set(file, { bytes, records });
      return given.length;
    });
  }

  /** Other processes share the file, so it is read each time, and parsed if it has changed. */
  private read(file: string): RecordsByKey {
    const bytes = readIfPresent(file) ?? Buffer.of();
    const known = this.parsed.get(file);
    const records = known?.bytes.equals(bytes) ? known.records : parseRecords(file, bytes);
    this.parsed.set(file, { bytes, records });
    return records;
  }
}

/** The records nearest to an embedding, plus those that share the most terms. With no terms, every record matches. */
function searchSimilar(records: StoredRecord[], args: object): object[] {
  const [terms, point] = [field(args, 'terms') as string[] | undefined, listAt(args, 'embedding') as number[]];
  const measured = records.sort(byId).map(({ id, content, metadata, model, embedding, terms: own }) => {
    const isComparable = model === field(args, 'model') && embedding?.length === point.length;
    const similarity = embedding && isComparable ? cosine(embedding, point) : null;
    return {
      match: { id, content, metadata, similarity },
      shared: terms?.filter((term) => own.includes(term)).length ?? 1,
    };
  });
  const best = (scoreOf: (one: (typeof measured)[number]) => number): (typeof measured)[number][] =>
    measured
      .filter((one) => scoreOf(one) > 0)
      .sort((a, b) => scoreOf(b) - scoreOf(a))
      .slice(0, numberAt(args, 'match_count'));
  const found = new Set([...best(({ match }) => match.similarity ?? 0), ...best(({ shared }) => shared)]);
  return [...found].map(({ match }) => match).sort(byId);
}

function cosine(one: number[], other: number[]): number {
  const dot = (a: number[], b: number[]): number => a.reduce((sum, value, at) => sum + value * (b[at] as number), 0);
  return dot(one, other) / Math.sqrt(dot(one, one) * dot(other, other));
}

function parseRecords(file: string, bytes: Buffer): RecordsByKey {
  const text = decodeExactly(bytes);
  if (text === undefined)
    throw new RunthroughError('damaged', `${file} is not UTF-8 text. Restore it from git or a backup.`);
  const records: RecordsByKey = new Map();
  for (const [at, line] of text.split('\n').entries()) {
    if (line.trim() === '') continue;
    const value = tryParseJson(line);
    const location = { file, line: at + 1 };
    const format = numberAt(value, 'format');
    if (format > STORE_FORMAT) throw newerFormat(describeLocation(location), `it has format ${format}`);
    const hasTexts = ['collection', 'id', 'hash', 'content'].every((key) => textAt(value, key));
    if (!hasTexts || !Array.isArray(field(value, 'terms')) || !(field(value, 'metadata') instanceof Object)) {
      const remedy = 'Fix or remove it. After a merge, keep the lines of both sides.';
      throw new InvalidInput([{ ...location, message: 'this line is not a complete record.', remedy }]);
    }
    const record = value as StoredRecord;
    const key = keyOf(record.collection, record.id);
    const earlier = records.get(key)?.record;
    // A git merge may keep two lines for a record, in either order. The later wins, unless the earlier is forgotten.
    if (!earlier || !isForgotten(earlier)) records.set(key, { record, line: line.trim() });
  }
  return records;
}
