import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { CALLBACK, checkArgument, checkOptions, INTERNAL } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import { displayPath, projectRoot, realTarget, within } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { prepareStateDir } from '../../checkout/project.js';
import { openStateDir } from '../../store/file/location.js';
import { toCsv } from '../db/csv.js';
import { collect, type Database, QueryError, type QueryLimits, type ResultSet } from '../db/database.js';
import { type Formula, readFormulas } from '../knowledge/formulas.js';
import { type NoteChunk, readNotes } from '../knowledge/notes.js';
import { SchemaCatalog } from '../postgres/catalog.js';
import { type Ruling, toRuling } from '../postgres/check-query.js';
import { DirectDatabase } from '../postgres/direct.js';
import { EmbeddedDatabase } from '../postgres/embedded.js';
import { LOGIN_QUERY, WRITE_PRIVILEGES_QUERY } from '../postgres/privileges.js';
import { ValueProfiler } from '../postgres/profiler.js';
import { RestDatabase } from '../postgres/rest.js';
import type { ExampleLookup } from '../schema/render.js';
import { type ColumnStatistics, readStatistics } from '../schema/statistics.js';
import type { Table } from '../schema/table.js';
import { SchemaLinker } from '../search/linker.js';
import { type Hit, recordsToEmbed, type SearchOptions, type SearchSources, search } from '../search/searcher.js';
import { type ValueIndex, valuesOf } from '../search/value-index.js';
import { checkedAtOf, type RefreshResult, refreshValues } from '../search/value-index-file.js';
import { DecisionMemory } from '../store/memory.js';
import { VectorStore } from '../store/vector-store.js';
import { readConfig, type WorkspaceConfig } from './config.js';
import { type Preview, QueryRunner } from './queries.js';
import { EnvExpander } from './variables.js';

/** The default name of a workspace's file. */
export const WORKSPACE_FILE = 'workspace.yaml';

/** Options of `openWorkspace`. */
export interface OpenOptions {
  /** For `${VAR}` and `RUNTHROUGH_PROFILE`. Default: this process's. */
  env?: NodeJS.ProcessEnv;
  /** @internal The project's root, if it is not the project that holds the file. */
  root?: string;
  /** @internal For scenarios: allows only embedded databases, loaded from the project's own files. */
  offline?: boolean;
}

/** Reports how far a long job has got. */
export type ProgressCallback = (stage: string, done: number, total: number) => void;

/** Options of `Workspace.index`. */
export interface IndexOptions {
  /** Leaves the vector store alone. */
  local?: boolean;
  onProgress?: ProgressCallback;
}

/** What `Workspace.index` did. */
export interface IndexReport {
  tables: number;
  values: number;
  /** The tables whose values were read this time. */
  read: string[];
  /** How many records were embedded this time. */
  embedded: number;
  warnings: string[];
}

type Loaded = { catalog: Promise<SchemaCatalog>; values: Promise<ValueIndex>; linker: Promise<SchemaLinker> };

const PROFILES = ['server', 'workstation'];
/** Reading the schema and its values may take longer than a user's query is allowed. */
const MIN_INTERNAL_TIMEOUT_MS = 30_000;

/** Reads a workspace's file, and connects only when something needs it. Rejects with InvalidInput. */
export async function openWorkspace(file = WORKSPACE_FILE, options: OpenOptions = {}): Promise<Workspace> {
  checkOptions(options, { env: z.unknown(), root: INTERNAL, offline: INTERNAL });
  if (existsSync(file)) return new Workspace(resolve(file), options);
  const remedy = 'Write one, or run "runthrough init nl2sql" for an example.';
  throw new RunthroughError('usage', `There is no workspace ${displayPath(resolve(file))}. ${remedy}`);
}

/** A database with its indexes, notes, formulas and memory. Its errors never contain a variable's value. */
export class Workspace {
  readonly memory: Pick<DecisionMemory, 'save' | 'list' | 'forget'>;
  readonly profile: string;
  /** @internal */
  readonly config: WorkspaceConfig;
  /** @internal */
  readonly queries: QueryRunner;
  /** @internal */
  readonly sources: SearchSources;
  private readonly variables: EnvExpander;
  private readonly database: Database;
  private readonly stateDir: string;
  private readonly cache: string;
  private loaded: Partial<Loaded> = {};
  private checkedAt?: number;

  /** @internal */
  constructor(file: string, { env = process.env, root = projectRoot(dirname(file)), offline = false }: OpenOptions) {
    this.profile = env.RUNTHROUGH_PROFILE?.trim() || 'server';
    const remedy = `Set it to ${PROFILES.join(' or ')}.`;
    if (!PROFILES.includes(this.profile))
      throw new RunthroughError('usage', `RUNTHROUGH_PROFILE is "${this.profile}". ${remedy}`);
    this.variables = new EnvExpander(env, [dirname(file), root]);
    this.config = readConfig(file, this.variables);
    if (offline) requireOffline(this.config, root);
    this.stateDir = openStateDir(realTarget(root), env);
    this.cache = join(this.stateDir, 'sql', sha256(relative(root, file)).slice(0, 12));
    const { relational, embeddings, execution } = this.config;
    this.database = databaseFor(relational, offline ? undefined : join(this.cache, 'database'));
    const store = new VectorStore(this.config, this.cache);
    const memories = new DecisionMemory(store);
    this.memory = {
      save: (memory) => this.maskErrors(() => memories.save(memory)),
      list: () => this.maskErrors(() => memories.list()),
      forget: (id) => this.maskErrors(() => memories.forget(id)),
    };
    this.sources = {
      store,
      hasEmbeddings: embeddings !== undefined,
      catalog: () => this.once('catalog', () => SchemaCatalog.read((sql) => this.querySchema(sql), this.config)),
      values: () => this.prepare(),
      linker: () => this.once('linker', async () => new SchemaLinker(await this.tables(), await this.sources.values())),
      notes: () => this.notes(),
      formulas: () => this.formulas(),
    };
    this.queries = new QueryRunner({ read: (sql, limits) => this.read(sql, limits) }, this.sources.catalog, execution);
  }

  /** Brings the indexes up to date, reading only the tables whose data has changed. */
  async index(options: IndexOptions = {}): Promise<IndexReport> {
    checkOptions(options, { local: z.boolean(), onProgress: CALLBACK });
    const { local, onProgress } = options;
    const { store, hasEmbeddings } = this.sources;
    if (!local && this.profile === 'workstation' && this.config.store.transport !== 'embedded') {
      const remedy = 'Add --local for the indexes on this machine, or run this on the server.';
      throw new RunthroughError('denied', `The profile workstation may not rebuild the shared store. ${remedy}`);
    }
    const embeds = hasEmbeddings && !local;
    if (embeds) store.requireWriter();
    this.loaded = {};
    const { index, read, warnings } = await this.refresh(true, onProgress);
    this.loaded.values = Promise.resolve(index);
    const records = await recordsToEmbed(this.sources);
    let embedded = 0;
    await this.maskErrors(async () => {
      for (const [kind, batch] of embeds ? [...records, ['memory', await store.all<object>('memory')] as const] : [])
        embedded += await store.upsert(kind, batch, (done) => onProgress?.(`Embedding ${kind}`, done, batch.length));
    });
    const catalog = await this.sources.catalog();
    const all = [...catalog.exclusionWarnings(), ...warnings];
    return { tables: catalog.tables.length, values: index.counts.length, read, embedded, warnings: all };
  }

  /** Searches tables, columns, values, formulas, notes and memories. */
  async search(text: string, options: SearchOptions = {}): Promise<Hit[]> {
    checkArgument('text', text, z.string());
    checkOptions(options, { kind: z.string(), limit: z.int('a whole number'), onWarning: CALLBACK });
    const onWarning = (warning: string): void => options.onWarning?.(this.variables.mask(warning));
    return this.maskErrors(() => search(this.sources, text, { ...options, onWarning }));
  }

  /** The tables and views that are not excluded, and that the login can read. */
  async tables(): Promise<Table[]> {
    return (await this.sources.catalog()).tables;
  }

  /** Like `checkQuery`, but it also applies the workspace's function rules, tables and columns. */
  checkQuery(sql: string): Promise<Ruling> {
    return toRuling(this.queries.guard(sql));
  }

  /** The first rows of a guarded query: at most `max_preview_rows`. */
  async query(sql: string, options: { limit?: number } = {}): Promise<Preview> {
    checkOptions(options, { limit: z.int('a whole number') });
    return this.queries.preview(sql, options.limit);
  }

  /** PostgreSQL's plan for a guarded query, which is not run. */
  explain(sql: string): Promise<string> {
    return this.queries.explain(sql);
  }

  /** Streams a guarded query's rows as CSV. */
  export(sql: string): AsyncGenerator<string, number> {
    return toCsv(this.queries.export(sql));
  }

  async close(): Promise<void> {
    await Promise.all([this.database.close(), this.sources.store.close()]);
  }

  /** @internal Loads the value index, and builds it if it is missing. */
  prepare(onProgress?: ProgressCallback): Promise<ValueIndex> {
    return this.once('values', async () => (await this.refresh(false, onProgress)).index);
  }

  /** @internal */
  async examples(): Promise<ExampleLookup> {
    const index = await this.sources.values();
    const positions = new Map(index.columns.map((column, at) => [column, at]));
    return (column) => (positions.has(column) ? valuesOf(index, positions.get(column) ?? 0, 3).values : []);
  }

  /** @internal When the value index was last compared with the data, in milliseconds. Undefined if there is none. */
  indexedAt(): number | undefined {
    return this.checkedAt ?? checkedAtOf(this.indexFile());
  }

  /** @internal Reads each column's statistics from the database, by the column's id. */
  async statistics(tables: Table[]): Promise<Map<string, ColumnStatistics>> {
    const all = new Map<string, ColumnStatistics>();
    const hasRange = this.config.values.per_column > 0;
    for (const table of tables)
      for (const [id, one] of await readStatistics((sql) => this.queryUnguarded(sql), table, hasRange))
        all.set(id, one);
    return all;
  }

  /** @internal The login and how it can write. An embedded database is a copy in memory, so no write lasts. */
  async login(): Promise<{ login: string; version: string; writes: string[] }> {
    const [login, version] = (await this.queryUnguarded(LOGIN_QUERY)).rows[0] ?? [];
    const isEmbedded = this.database instanceof EmbeddedDatabase;
    const writes = isEmbedded ? [] : (await this.queryUnguarded(WRITE_PRIVILEGES_QUERY)).rows.map(String);
    return this.variables.mask({ login: login ?? '', version: version ?? '', writes });
  }

  /** @internal Runs one of Runthrough's own queries, bypassing the guard. */
  queryUnguarded(sql: string): Promise<ResultSet> {
    const timeoutMs = Math.max(this.config.execution.statement_timeout_ms, MIN_INTERNAL_TIMEOUT_MS);
    return collect(this.read(sql, { rows: 2 ** 31 - 1, timeoutMs }));
  }

  /** @internal */
  mask<T>(value: T): T {
    return this.variables.mask(value);
  }

  private querySchema(sql: string): Promise<ResultSet> {
    const read = (): Promise<ResultSet> => this.queryUnguarded(sql);
    return this.database instanceof EmbeddedDatabase ? this.database.cached(sql, read) : read();
  }

  private async maskErrors<T>(work: () => Promise<T>): Promise<T> {
    return work().catch((error) => Promise.reject(this.maskError(error)));
  }

  private async notes(): Promise<NoteChunk[]> {
    const notes = readNotes(this.config.notes);
    const catalog = notes.length > 0 ? await this.sources.catalog() : undefined;
    return notes.filter(({ title, text }) => !catalog?.mentionsExcluded(`${title}\n${text}`));
  }

  private async formulas(): Promise<Formula[]> {
    const formulas = readFormulas(this.config.formulas);
    const catalog = formulas.length > 0 ? await this.sources.catalog() : undefined;
    const textOf = ({ columns, sql, about }: Formula): string => [...columns, sql, about].join('\n');
    return formulas.filter((formula) => !catalog?.mentionsExcluded(textOf(formula)));
  }

  private async refresh(
    checksData: boolean,
    onProgress?: ProgressCallback,
  ): Promise<RefreshResult & { warnings: string[] }> {
    const profiler = new ValueProfiler((sql) => this.queryUnguarded(sql), this.config.values);
    const refreshed = await refreshValues({
      ...{ ...this.indexFile(), profiler, checksData, tables: await this.tables() },
      onProgress: (done, total) => onProgress?.('Reading values', done, total),
    });
    this.checkedAt = refreshed.checkedAt;
    return { ...refreshed, warnings: profiler.warnings };
  }

  private indexFile(): { file: string; source: string; version?: string; limits: WorkspaceConfig['values'] } {
    const version = this.database instanceof EmbeddedDatabase ? this.database.key : undefined;
    const source = version === undefined ? JSON.stringify(this.config.relational) : 'embedded';
    return { file: join(this.cache, 'values.bin'), source, version, limits: this.config.values };
  }

  private async *read(sql: string, limits: QueryLimits): AsyncGenerator<ResultSet> {
    // The indexes hold the warehouse's values, and must stay out of git.
    prepareStateDir(this.stateDir);
    try {
      yield* this.database.read(sql, limits);
    } catch (error) {
      throw this.maskError(error);
    }
  }

  private maskError(error: unknown): unknown {
    if (error instanceof Error)
      Object.assign(error, this.variables.mask({ message: error.message, stack: error.stack }));
    return error;
  }

  /** Memoizes a promise. One that rejects is retried on the next call. */
  private once<Key extends keyof Loaded>(key: Key, make: () => Loaded[Key]): Loaded[Key] {
    const made = this.loaded[key] ?? make();
    this.loaded[key] = made;
    made.catch(() => delete this.loaded[key]);
    return made;
  }
}

function databaseFor(relational: WorkspaceConfig['relational'], cache?: string): Database {
  if (relational.transport === 'embedded') return new EmbeddedDatabase(relational.load, cache);
  return relational.transport === 'rest' ? new RestDatabase(relational.endpoint) : new DirectDatabase(relational.login);
}

function requireOffline(
  { file, relational, store, embeddings, notes, formulas, dbt }: WorkspaceConfig,
  root: string,
): void {
  const isEmbedded = relational.transport === 'embedded' && store.transport === 'embedded' && !embeddings;
  const files = isEmbedded ? [file, ...relational.load, store.file, notes, formulas, dbt ?? file] : [];
  if (isEmbedded && files.every((path) => within(root, realTarget(path)) !== undefined)) return;
  throw new QueryError(
    "A scenario runs SQL only on an embedded database of its project's own, with no embeddings. Give it such a workspace.",
  );
}
