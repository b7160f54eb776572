import { deserialize, serialize } from 'node:v8';
import { newerFormat } from '../../base/errors.js';
import { readIfPresent, replaceFile } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import type { ValueProfiler, ValueLimits } from '../postgres/profiler.js';
import { type ColumnValues, columnId, type Table } from '../schema/table.js';
import { indexValues, type ValueIndex, valuesOf } from './value-index.js';

const FORMAT = 1;
/** The file's first line is plain text, so that any release can tell the format, whatever follows. */
const HEADER = `runthrough values ${FORMAT}\n`;

interface IndexFile {
  /** Which database it was read from, and within which limits. */
  source: string;
  /** For an embedded database, what was loaded. */
  version?: string;
  /** By table: which columns were read, and what the data came to. */
  tables: Map<string, { shape: string; stamp?: string }>;
  index: ValueIndex;
}

export interface RefreshOptions {
  /** Where it is kept. */
  file: string;
  source: string;
  version?: string;
  limits: ValueLimits;
  tables: Table[];
  profiler: ValueProfiler;
  /** Whether to look for changed data. Without it, only what the index lacks is read. */
  checksData: boolean;
  onProgress?(done: number, total: number): void;
}

/** The index of these very tables and columns, so nothing that was since excluded is in it. `read` are the tables that were read anew. */
export async function refreshValues(refresh: RefreshOptions): Promise<{ index: ValueIndex; read: string[] }> {
  const { file, version, tables, profiler, onProgress } = refresh;
  const source = sha256(JSON.stringify([refresh.source, refresh.limits]));
  const stored = load(file, source);
  const isThorough = refresh.checksData || stored?.version !== version;
  const known: IndexFile['tables'] = new Map();
  const fresh = new Map<string, ColumnValues[]>();
  for (const [at, table] of tables.entries()) {
    onProgress?.(at, tables.length);
    const shape = JSON.stringify(profiler.columnsOf(table).map(({ name, type, labels }) => [name, type, labels]));
    const before = stored?.tables.get(table.id);
    const isSameShape = before?.shape === shape;
    const stamp = isSameShape && !isThorough ? before.stamp : await profiler.checksum(table);
    const isKept = isSameShape && (!isThorough || (stamp !== undefined && stamp === before.stamp));
    const { length } = profiler.warnings;
    if (!isKept) fresh.set(table.id, await profiler.values(table));
    known.set(table.id, { shape, stamp: profiler.warnings.length > length ? undefined : stamp });
  }
  onProgress?.(tables.length, tables.length);

  const isUnchanged = stored && fresh.size === 0 && stored.tables.size === known.size;
  if (isUnchanged && stored.version === version) return { index: stored.index, read: [] };
  const places = new Map(stored?.index.columns.map((column, at) => [column, at]));
  const kept = (table: Table): ColumnValues[] =>
    table.columns.flatMap((column) => {
      const at = places.get(columnId(table, column));
      return stored && at !== undefined ? valuesOf(stored.index, at) : [];
    });
  const index = isUnchanged ? stored.index : indexValues(tables.flatMap((table) => fresh.get(table.id) ?? kept(table)));
  const body = serialize({ source, version, tables: known, index } satisfies IndexFile);
  replaceFile(file, Buffer.concat([Buffer.from(HEADER), body]));
  return { index, read: [...fresh.keys()] };
}

/** It can be made again, so one that is damaged or of an older format is as good as none. */
function load(file: string, source: string): IndexFile | undefined {
  const bytes = readIfPresent(file) ?? Buffer.of();
  const format = Number(/^runthrough values (\d+)\n/.exec(bytes.toString('latin1', 0, 40))?.[1]);
  if (format > FORMAT) throw newerFormat(`The index ${displayPath(file)}`, `it has format ${format}`);
  if (format !== FORMAT) return undefined;
  try {
    const stored: IndexFile = deserialize(bytes.subarray(HEADER.length));
    return stored.source === source ? stored : undefined;
  } catch {
    return undefined;
  }
}
