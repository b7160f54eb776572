import { messageOf, RunthroughError } from '../../base/errors.js';
import { suggest } from '../../base/text/suggest.js';
import { type Formula, isOffered } from '../knowledge/formulas.js';
import type { NoteChunk } from '../knowledge/notes.js';
import type { Catalog } from '../postgres/catalog.js';
import type { Table } from '../schema/table.js';
import type { Memory } from '../store/memory.js';
import type { StoreMatch, RecordKind, StoreRecord, VectorStore } from '../store/vector-store.js';
import { fuse, type Scores } from '../text/scores.js';
import { type WeightedText, KeywordIndex } from '../text/keyword-index.js';
import type { TableColumn, SchemaLinker } from './linker.js';
import { findValues, type ValueIndex } from './value-index.js';

export const KINDS = ['tables', 'columns', 'values', 'formula', 'evidence', 'memory'] as const;
export type Kind = (typeof KINDS)[number];

export interface SearchOptions {
  /** Default: each kind in turn. */
  kind?: Kind;
  /** The most hits of a kind. Default: 10, or for values the best 10, in however many columns. */
  limit?: number;
  /** Told if the vector ranks cannot be had. The search goes on without them. */
  onWarning?(text: string): void;
}

export interface Hit {
  kind: Kind;
  /** Higher is better, within one kind of one search. */
  score: number;
  /** A table or column as SQL spells it, a concept, a note's file and heading, or a memory's id. */
  id: string;
  schema?: string;
  table?: string;
  column?: string;
  value?: string;
  /** The rows that have the value. */
  count?: number;
  /** A column's type. */
  type?: string;
  /** A comment, a passage, or a formula's SQL. */
  text?: string;
  formula?: Formula;
  memory?: Memory;
  /** To the question, by the embedding model. */
  similarity?: number;
}

/** What is searched. Each part is read only when a search needs it. */
export interface SearchSources {
  catalog(): Promise<Catalog>;
  values(): Promise<ValueIndex>;
  linker(): Promise<SchemaLinker>;
  notes(): Promise<NoteChunk[]>;
  formulas(): Promise<Formula[]>;
  store: VectorStore;
  hasEmbeddings: boolean;
}

const DEFAULT_LIMIT = 10;
const NEAREST = 50;

export async function search(
  stock: SearchSources,
  text: string,
  { kind, limit, onWarning }: SearchOptions,
): Promise<Hit[]> {
  if (kind !== undefined && !KINDS.includes(kind))
    throw new RunthroughError('usage', `There is no kind "${kind}". ${suggest(String(kind), KINDS)}`);
  if (limit !== undefined && !(Number.isInteger(limit) && limit > 0))
    throw new RunthroughError('usage', 'The limit must be a whole number, from 1.');
  if (text.trim() === '') return [];
  const one = new Search(stock, text, limit ?? DEFAULT_LIMIT, onWarning);
  const hits: Hit[][] = [];
  for (const each of kind ? [kind] : KINDS)
    hits.push((await one[each]()).slice(0, each === 'values' ? limit : (limit ?? DEFAULT_LIMIT)));
  return hits.flat();
}

/** What is embedded for each kind but memory. */
export async function recordsToEmbed(stock: SearchSources): Promise<[RecordKind, StoreRecord[]][]> {
  const record = (id: string, ...parts: (string | undefined)[]): StoreRecord => ({
    id,
    content: parts.filter(Boolean).join('\n'),
    metadata: {},
  });
  const { tables } = await stock.catalog();
  const { columnsById: places } = await stock.linker();
  return [
    [
      'tables',
      tables.map(({ id, comment, columns }) => record(id, id, comment, columns.map(({ name }) => name).join(', '))),
    ],
    [
      'columns',
      [...places].map(([id, { table, column }]) =>
        record(id, `${table.name} ${column.name}`, column.comment, column.labels?.join(', ')),
      ),
    ],
    ['evidence', (await stock.notes()).map(({ id, title, text }) => record(id, title, text))],
    ['formula', (await stock.formulas()).map(({ concept, about, sql }) => record(concept, concept, about, sql))],
  ];
}

const namesOf = ({ schema, name }: Table): Pick<Hit, 'schema' | 'table'> => ({ schema, table: name });

class Search implements Record<Kind, () => Promise<Hit[]>> {
  private canEmbed: boolean;

  constructor(
    private readonly stock: SearchSources,
    private readonly text: string,
    private readonly limit: number,
    private readonly warn?: (text: string) => void,
  ) {
    this.canEmbed = stock.hasEmbeddings;
  }

  async tables(): Promise<Hit[]> {
    const ranked = (await this.stock.linker()).tables(this.text, await this.similarTables());
    return ranked.map(([table, score]) => ({
      kind: 'tables',
      score,
      id: table.id,
      ...namesOf(table),
      text: table.comment,
    }));
  }

  async columns(): Promise<Hit[]> {
    const linker = await this.stock.linker();
    const ranked = linker.columns(
      this.text,
      await this.similar<TableColumn>('columns', linker.columnsById),
      await this.similarTables(),
    );
    return ranked.slice(0, this.limit).map(([{ table, column }, score]) => {
      return {
        kind: 'columns',
        score,
        id: `${table.id}.${column.quoted}`,
        ...namesOf(table),
        column: column.name,
        type: column.type,
        text: column.comment,
      };
    });
  }

  async values(): Promise<Hit[]> {
    const { columnsById: places } = await this.stock.linker();
    return findValues(await this.stock.values(), this.text, this.limit).flatMap(({ score, cells }) =>
      cells.flatMap(({ column: id, value, count }) => {
        const place = places.get(id);
        return place
          ? { kind: 'values' as const, score, id, ...namesOf(place.table), column: place.column.name, value, count }
          : [];
      }),
    );
  }

  async formula(): Promise<Hit[]> {
    const formulas = new Map(
      (await this.stock.formulas()).filter(isOffered).map((formula) => [formula.concept, formula]),
    );
    const ranked = await this.rank('formula', formulas, ({ concept, about, columns, sql }) => [
      [concept, 1],
      [about, 0.8],
      [`${columns} ${sql}`, 0.4],
    ]);
    return ranked.map(([formula, score]) => ({
      kind: 'formula',
      score,
      id: formula.concept,
      text: formula.sql,
      formula,
    }));
  }

  async evidence(): Promise<Hit[]> {
    const notes = new Map((await this.stock.notes()).map((passage) => [passage.id, passage]));
    const ranked = await this.rank('evidence', notes, ({ title, text, file }) => [
      [title, 1],
      [text, 1],
      [file, 0.3],
    ]);
    return ranked.map(([{ id, text }, score]) => ({ kind: 'evidence', score, id, text }));
  }

  async memory(): Promise<Hit[]> {
    const most = Math.max(NEAREST, this.limit);
    const all =
      (await this.nearest<Memory>('memory')) ??
      (await this.stock.store.search<Memory>('memory', this.text, most, false));
    const catalog = all.length > 0 ? await this.stock.catalog() : undefined;
    const found = all.filter(({ content }) => !catalog?.mentionsExcluded(content));
    const lexical = new KeywordIndex(found, ({ metadata, content }) => [
      [metadata.subject, 1],
      [content, 1],
    ]).scores(this.text);
    const similar = new Map(found.map((one) => [one, one.similarity ?? 0]));
    return fuse([
      [lexical, 1],
      [similar, 1],
    ]).map(([{ id, content, metadata, similarity }, score]) => {
      return { kind: 'memory', score, id, text: content, memory: metadata, similarity: similarity ?? undefined };
    });
  }

  private async rank<T>(
    kind: RecordKind,
    items: Map<string, T>,
    fieldsOf: (item: T) => WeightedText[],
  ): Promise<[T, number][]> {
    const lexical = new KeywordIndex([...items.values()], fieldsOf).scores(this.text);
    return fuse([
      [lexical, 1],
      [await this.similar(kind, items), 1],
    ]);
  }

  private async similarTables(): Promise<Scores<Table>> {
    return this.similar(
      'tables',
      new Map(this.canEmbed ? (await this.stock.catalog()).tables.map((table) => [table.id, table]) : []),
    );
  }

  /** The store may hold what has since been dropped or excluded, so only what is in `items` counts. */
  private async similar<T>(kind: RecordKind, items: Map<string, T>): Promise<Scores<T>> {
    const found = (items.size > 0 && (await this.nearest(kind))) || [];
    return new Map(
      found.flatMap(({ id, similarity }) => (similarity && items.has(id) ? [[items.get(id) as T, similarity]] : [])),
    );
  }

  private async nearest<Metadata>(kind: RecordKind): Promise<StoreMatch<Metadata>[] | undefined> {
    try {
      return this.canEmbed
        ? await this.stock.store.search<Metadata>(kind, this.text, Math.max(NEAREST, this.limit))
        : undefined;
    } catch (error) {
      if (!(error instanceof RunthroughError)) throw error;
      this.canEmbed = false;
      this.warn?.(`This search is by words and values alone. ${messageOf(error)}`);
      return undefined;
    }
  }
}
