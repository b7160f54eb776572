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
import { type Knowledge, type RelatedText, relatedTexts } from './related-texts.js';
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
  /** Called if vector search, or something else that only helps to rank, is unavailable. The search goes on without it. */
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
  for (const each of kind ? [kind] : KINDS) {
    const found = await (each === 'memory' && !kind ? searcher.memoryIfReachable() : searcher[each]());
    hits.push(found.slice(0, each === 'values' ? limit : (limit ?? DEFAULT_LIMIT)));
  }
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
  private readonly similarities: Knowledge['similarities'] = new Map();
  private related?: Promise<RelatedText[]>;
  /** The errors that were reported, since a store that is down fails several requests. */
  private readonly reported = new Set<string>();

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
    const linker = await this.sources.linker();
    const ranked = linker.tables(this.text, await this.similarTables(), await this.relatedTexts());
    return ranked.slice(0, this.limit).map(([table, score]) => {
      return { kind: 'tables', score, id: table.id, ...tableFields(table), text: table.comment };
    });
  }

  async columns(): Promise<Hit[]> {
    const linker = await this.sources.linker();
    const similar = await this.similar('columns', linker.columnsById);
    const ranked = linker.columns(this.text, similar, await this.similarTables(), await this.relatedTexts());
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
    return (await this.rankFormulas()).map(([formula, score]) => {
      return { kind: 'formula', score, id: formula.concept, text: formula.sql, formula };
    });
  }

  async evidence(): Promise<Hit[]> {
    return (await this.rankNotes()).map(([{ id, text }, score]) => ({ kind: 'evidence', score, id, text }));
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

  /** In a search of every kind, a store that is down must not cost the other hits. */
  async memoryIfReachable(): Promise<Hit[]> {
    return this.memory().catch((error) => {
      if (!(error instanceof RunthroughError && error.code === 'service')) throw error;
      this.report('Memory is not searched.', error);
      return [];
    });
  }

  private async rankFormulas(): Promise<[Formula, number][]> {
    const offered = (await this.sources.formulas()).filter(isOffered);
    const formulas = new Map(offered.map((formula) => [formula.concept, formula]));
    return this.rank('formula', formulas, ({ concept, about, columns, sql }) => [
      [concept, 1],
      [about, 0.8],
      [`${columns} ${sql}`, 0.4],
    ]);
  }

  private async rankNotes(): Promise<[NoteChunk, number][]> {
    const notes = new Map((await this.sources.notes()).map((passage) => [passage.id, passage]));
    return this.rank('evidence', notes, ({ title, text, file }) => [
      [title, 1],
      [text, 1],
      [file, 0.3],
    ]);
  }

  private async rank<T extends NoteChunk | Formula>(
    kind: RecordKind,
    items: Map<string, T>,
    fieldsOf: FieldExtractor<T>,
  ): Promise<[T, number][]> {
    const lexical = new KeywordIndex([...items.values()], fieldsOf).scores(this.text);
    const similar = await this.similar(kind, items);
    for (const [item, similarity] of similar) this.similarities.set(item, similarity);
    return fuse([lexical, 1], [similar, 1]);
  }

  private relatedTexts(): Promise<RelatedText[]> {
    this.related ??= this.knowledge().then((knowledge) => relatedTexts(this.text, knowledge));
    return this.related;
  }

  /** These only help to rank tables and columns, so a search goes on without any that cannot be read. */
  private async knowledge(): Promise<Knowledge> {
    const without = (what: string): string => `Tables and columns are ranked without ${what}.`;
    const notes = (await this.orWarn(this.rankNotes(), without('notes'))) ?? [];
    const formulas = (await this.orWarn(this.rankFormulas(), without('formulas'))) ?? [];
    const memories = ((await this.orWarn(this.memory(), without('memory'))) ?? []).flatMap(({ memory, similarity }) => {
      if (memory && similarity) this.similarities.set(memory, similarity);
      return memory ?? [];
    });
    const { similarities } = this;
    return { notes: notes.map(([note]) => note), formulas: formulas.map(([one]) => one), memories, similarities };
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
    const search = this.sources.store.search<Metadata>(kind, this.text, this.candidates);
    const found = await this.orWarn(search, 'This search is by words and values alone.');
    this.canEmbed = found !== undefined;
    return found;
  }

  private async orWarn<T>(work: Promise<T>, consequence: string): Promise<T | undefined> {
    try {
      return await work;
    } catch (error) {
      if (!(error instanceof RunthroughError)) throw error;
      this.report(consequence, error);
      return undefined;
    }
  }

  private report(consequence: string, error: RunthroughError): void {
    const message = messageOf(error);
    if (!this.reported.has(message)) this.warn?.(`${consequence} ${message}`);
    this.reported.add(message);
  }
}
