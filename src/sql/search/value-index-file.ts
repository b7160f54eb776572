import { statSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { newerFormat } from '../../base/errors.js';
import { readIfPresent, replaceFile } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import type { ValueLimits, ValueProfiler } from '../postgres/profiler.js';
import { type ColumnValues, columnId, type Table } from '../schema/table.js';
import { indexValues, type ValueIndex, valuesOf } from './value-index.js';

const FORMAT = 1;
/** The first line is plain text, so that any release can read the format number. */
const HEADER = `runthrough values ${FORMAT}\n`;

interface IndexFile {
  /** A hash of which database was read, and with which limits. */
  source: string;
  /** For an embedded database, a hash of its SQL files. */
  version?: string;
  /** When all data was last compared with it, in milliseconds. Release 0.1.0 did not record this. */
  checkedAt?: number;
  /** For each table, the columns that were read and a checksum of their data. */
  tables: Map<string, { shape: string; stamp?: string }>;
  index: ValueIndex;
}

/** The up-to-date index, and the ids of the tables that had to be read for it. */
export type RefreshResult = { index: ValueIndex; read: string[]; checkedAt?: number };

interface RefreshOptions {
  file: string;
  source: string;
  version?: string;
  limits: ValueLimits;
  tables: Table[];
  profiler: ValueProfiler;
  /** Whether to look for changed data. Otherwise only new or altered tables are read. */
  checksData: boolean;
  onProgress?(done: number, total: number): void;
}

/** Updates the index file to hold exactly these tables and columns, so values that are now excluded leave it. */
export async function refreshValues(options: RefreshOptions): Promise<RefreshResult> {
  const { file, version, tables, profiler, onProgress } = options;
  const source = hashOf(options.source, options.limits);
  const stored = load(file, source);
  const checksData = options.checksData || stored?.version !== version;
  const tableStates: IndexFile['tables'] = new Map();
  const fresh = new Map<string, ColumnValues[]>();
  for (const [at, table] of tables.entries()) {
    onProgress?.(at, tables.length);
    const shape = JSON.stringify(profiler.columnsOf(table).map(({ name, type, labels }) => [name, type, labels]));
    const before = stored?.tables.get(table.id);
    const isSameShape = before?.shape === shape;
    const stamp = isSameShape && !checksData ? before.stamp : await profiler.checksum(table);
    const isCurrent = isSameShape && (!checksData || (stamp !== undefined && stamp === before.stamp));
    const { length } = profiler.warnings;
    if (!isCurrent) fresh.set(table.id, await profiler.values(table));
    tableStates.set(table.id, { shape, stamp: profiler.warnings.length > length ? undefined : stamp });
  }
  onProgress?.(tables.length, tables.length);

  const isUnchanged = stored && fresh.size === 0 && stored.tables.size === tableStates.size;
  if (isUnchanged && !checksData) return { index: stored.index, read: [], checkedAt: stored.checkedAt };
  const positions = new Map(stored?.index.columns.map((column, at) => [column, at]));
  const storedValues = (table: Table): ColumnValues[] =>
    table.columns.flatMap((column) => {
      const at = positions.get(columnId(table, column));
      return stored && at !== undefined ? valuesOf(stored.index, at) : [];
    });
  const index = isUnchanged
    ? stored.index
    : indexValues(tables.flatMap((table) => fresh.get(table.id) ?? storedValues(table)));
  const checkedAt = checksData || !stored ? Date.now() : stored.checkedAt;
  const body = serialize({ source, version, checkedAt, tables: tableStates, index } satisfies IndexFile);
  replaceFile(file, Buffer.concat([Buffer.from(HEADER), body]));
  return { index, read: [...fresh.keys()], checkedAt };
}

/** When the stored index was last compared with the data, if there is one. */
export function checkedAtOf({
  file,
  source,
  limits,
}: Pick<RefreshOptions, 'file' | 'source' | 'limits'>): number | undefined {
  return load(file, hashOf(source, limits))?.checkedAt;
}

const hashOf = (source: string, limits: ValueLimits): string => sha256(JSON.stringify([source, limits]));

/** The index can be rebuilt, so a damaged or older file counts as missing. */
function load(file: string, source: string): IndexFile | undefined {
  const bytes = readIfPresent(file) ?? Buffer.of();
  const format = Number(/^runthrough values (\d+)\n/.exec(bytes.toString('latin1', 0, 40))?.[1]);
  if (format > FORMAT) throw newerFormat(`The index ${displayPath(file)}`, `it has format ${format}`);
  if (format !== FORMAT) return undefined;
  try {
    const stored: IndexFile = deserialize(bytes.subarray(HEADER.length));
    return stored.source === source ? { checkedAt: statSync(file).mtimeMs, ...stored } : undefined;
  } catch {
    return undefined;
  }
}
