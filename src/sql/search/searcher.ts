import { messageOf, RunthroughError } from '../../base/errors.js';
import { suggest } from '../../base/text/suggest.js';
import { type Formula, isOffered } from '../knowledge/formulas.js';
import type { NoteChunk } from '../knowledge/notes.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { columnId, type Table, type TableColumn } from '../schema/table.js';
import type { Memory } from '../store/memory.js';
import type { RecordKind, StoreMatch, StoreRecord, VectorStore } from '../store/vector-store.js';
import { type FieldExtractor, KeywordIndex } from '../text/keyword-index.js';
import { fuse, type Scores } from '../text/scores.js';
import type { SchemaLinker } from './linker.js';
import { findValues, type ValueIndex } from './value-index.js';

/** Everything that can be searched, in the order of the results. */
export const KINDS = ['tables', 'columns', 'values', 'formula', 'evidence', 'memory'] as const;
/** What a search looks for. */
export type Kind = (typeof KINDS)[number];

/** Options of `Workspace.search`. */
export interface SearchOptions {
  /** Default: every kind. */
  kind?: Kind;
  /** The most hits of a kind. Default: 10, or for values the best 10, in however many columns. */
  limit?: number;
  /** Called if vector search is unavailable. The search goes on without it. */
  onWarning?(text: string): void;
}

/** One search result. Which fields it has depends on its kind. */
export interface Hit {
  kind: Kind;
  /** Higher is better, within one kind of one search. */
  score: number;
  /** A table's or column's SQL name, a concept, a note's file and heading, or a memory's id. */
  id: string;
  schema?: string;
  table?: string;
  column?: string;
  value?: string;
  /** How many rows hold the value. */
  count?: number;
  /** A column's type. */
  type?: string;
  /** A comment, a passage, or a formula's SQL. */
  text?: string;
  formula?: Formula;
  memory?: Memory;
  /** Cosine similarity to the search text, by the embedding model. */
  similarity?: number;
}

/** The data that a search reads. Each part is loaded only when it is needed. */
export interface SearchSources {
  catalog(): Promise<SchemaCatalog>;
  values(): Promise<ValueIndex>;
  linker(): Promise<SchemaLinker>;
  notes(): Promise<NoteChunk[]>;
  formulas(): Promise<Formula[]>;
  store: VectorStore;
  hasEmbeddings: boolean;
}

const DEFAULT_LIMIT = 10;
const MIN_CANDIDATES = 50;

/** Searches one kind, or each in turn, and returns the best hits of each. */
export async function search(sources: SearchSources, text: string, options: SearchOptions): Promise<Hit[]> {
  const { kind, limit, onWarning } = options;
  if (kind !== undefined && !KINDS.includes(kind))
    throw new RunthroughError('usage', `There is no kind "${kind}". ${suggest(String(kind), KINDS)}`);
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0))
    throw new RunthroughError('usage', 'The limit must be a whole number, from 1.');
  if (text.trim() === '') return [];
  const searcher = new Search(sources, text, limit ?? DEFAULT_LIMIT, onWarning);
  const hits: Hit[][] = [];
  for (const each of kind ? [kind] : KINDS)
    hits.push((await searcher[each]()).slice(0, each === 'values' ? limit : (limit ?? DEFAULT_LIMIT)));
  return hits.flat();
}

/** The records to embed, for each kind except memory. */
export async function recordsToEmbed(sources: SearchSources): Promise<[RecordKind, StoreRecord[]][]> {
  const record = (id: string, ...parts: (string | undefined)[]): StoreRecord => ({
    id,
    content: parts.filter(Boolean).join('\n'),
    metadata: {},
  });
  const tables = (await sources.catalog()).tables.map(({ id, comment, columns }) =>
    record(id, id, comment, columns.map(({ name }) => name).join(', ')),
  );
  const columns = [...(await sources.linker()).columnsById].map(([id, { table, column }]) =>
    record(id, `${table.name} ${column.name}`, column.comment, column.labels?.join(', ')),
  );
  const evidence = (await sources.notes()).map(({ id, title, text }) => record(id, title, text));
  const formula = (await sources.formulas()).map(({ concept, about, sql }) => record(concept, concept, about, sql));
  return Object.entries({ tables, columns, evidence, formula }) as [RecordKind, StoreRecord[]][];
}

const tableFields = ({ schema, name }: Table): Pick<Hit, 'schema' | 'table'> => ({ schema, table: name });
const columnFields = ({ table, column }: TableColumn): Pick<Hit, 'id' | 'schema' | 'table' | 'column'> => ({
  id: columnId(table, column),
  ...tableFields(table),
  column: column.name,
});

/** One search, with a method for each kind. */
class Search implements Record<Kind, () => Promise<Hit[]>> {
  private canEmbed: boolean;
  /** How many records to ask the vector store for. */
  private readonly candidates: number;

  constructor(
    private readonly sources: SearchSources,
    private readonly text: string,
    private readonly limit: number,
    private readonly warn?: (text: string) => void,
  ) {
    this.canEmbed = sources.hasEmbeddings;
    this.candidates = Math.max(MIN_CANDIDATES, limit);
  }

  async tables(): Promise<Hit[]> {
    const ranked = (await this.sources.linker()).tables(this.text, await this.similarTables());
    return ranked.map(([table, score]) => {
      return { kind: 'tables', score, id: table.id, ...tableFields(table), text: table.comment };
    });
  }

  async columns(): Promise<Hit[]> {
    const linker = await this.sources.linker();
    const similar = await this.similar('columns', linker.columnsById);
    const ranked = linker.columns(this.text, similar, await this.similarTables());
    return ranked.slice(0, this.limit).map(([entry, score]) => {
      return { kind: 'columns', score, ...columnFields(entry), type: entry.column.type, text: entry.column.comment };
    });
  }

  async values(): Promise<Hit[]> {
    const { columnsById } = await this.sources.linker();
    return findValues(await this.sources.values(), this.text, this.limit).flatMap(({ score, cells }) =>
      cells.flatMap(({ column, value, count }) => {
        const entry = columnsById.get(column);
        return entry ? { kind: 'values' as const, score, ...columnFields(entry), value, count } : [];
      }),
    );
  }

  async formula(): Promise<Hit[]> {
    const offered = (await this.sources.formulas()).filter(isOffered);
    const formulas = new Map(offered.map((formula) => [formula.concept, formula]));
    const ranked = await this.rank('formula', formulas, ({ concept, about, columns, sql }) => [
      [concept, 1],
      [about, 0.8],
      [`${columns} ${sql}`, 0.4],
    ]);
    return ranked.map(([formula, score]) => {
      return { kind: 'formula', score, id: formula.concept, text: formula.sql, formula };
    });
  }

  async evidence(): Promise<Hit[]> {
    const notes = new Map((await this.sources.notes()).map((passage) => [passage.id, passage]));
    const ranked = await this.rank('evidence', notes, ({ title, text, file }) => [
      [title, 1],
      [text, 1],
      [file, 0.3],
    ]);
    return ranked.map(([{ id, text }, score]) => ({ kind: 'evidence', score, id, text }));
  }

  async memory(): Promise<Hit[]> {
    const nearest = await this.nearest<Memory>('memory');
    const all = nearest ?? (await this.sources.store.search<Memory>('memory', this.text, this.candidates, false));
    const catalog = all.length > 0 ? await this.sources.catalog() : undefined;
    const found = all.filter(({ content }) => !catalog?.mentionsExcluded(content));
    const lexical = new KeywordIndex(found, ({ metadata, content }) => [
      [metadata.subject, 1],
      [content, 1],
    ]).scores(this.text);
    const similar = new Map(found.map((match) => [match, match.similarity ?? 0]));
    return fuse([lexical, 1], [similar, 1]).map(([{ id, content, metadata, similarity }, score]) => {
      return { kind: 'memory', score, id, text: content, memory: metadata, similarity: similarity ?? undefined };
    });
  }

  private async rank<T>(kind: RecordKind, items: Map<string, T>, fieldsOf: FieldExtractor<T>): Promise<[T, number][]> {
    const lexical = new KeywordIndex([...items.values()], fieldsOf).scores(this.text);
    return fuse([lexical, 1], [await this.similar(kind, items), 1]);
  }

  private async similarTables(): Promise<Scores<Table>> {
    const tables = this.canEmbed ? (await this.sources.catalog()).tables : [];
    return this.similar('tables', new Map(tables.map((table) => [table.id, table])));
  }

  /** The store may still hold records that were since dropped or excluded, so only those in `items` count. */
  private async similar<T>(kind: RecordKind, items: Map<string, T>): Promise<Scores<T>> {
    const found = (items.size > 0 && (await this.nearest(kind))) || [];
    return new Map(
      found.flatMap(({ id, similarity }) => (similarity && items.has(id) ? [[items.get(id) as T, similarity]] : [])),
    );
  }

  private async nearest<Metadata>(kind: RecordKind): Promise<StoreMatch<Metadata>[] | undefined> {
    if (!this.canEmbed) return undefined;
    try {
      return await this.sources.store.search<Metadata>(kind, this.text, this.candidates);
    } catch (error) {
      if (!(error instanceof RunthroughError)) throw error;
      this.canEmbed = false;
      this.warn?.(`This search is by words and values alone. ${messageOf(error)}`);
      return undefined;
    }
  }
}
