import { groupBy } from '../../base/group-by.js';
import { parseName } from '../postgres/identifiers.js';
import type { Table } from '../schema/table.js';
import { raiseScore, type Scores } from '../text/scores.js';
import type { ColumnTraits } from './column-traits.js';

/** The tables and columns that a text names, each with a confidence from 0 to 1. */
export interface Mentions {
  tables: Scores<Table>;
  columns: Scores<ColumnTraits>;
}

/** A dotted name in lower case. It is plain if it could as well be a word of prose. */
type Name = { parts: string[]; isPlain: boolean; followsFrom: boolean };

const PART = String.raw`(?:"[^"\n]+"|[\p{L}_][\p{L}\p{N}_$]*)`;
/** A dotted name, with any FROM, JOIN or backtick before it, and any BY or parenthesis after it. */
const NAME = new RegExp(String.raw`(\b(?:from|join)\s+)?(\x60)?(${PART}(?:\.${PART})*)(\s+by\b|\()?`, 'giu');
const LITERAL_OR_COMMENT = /'[^']*'|--.*|\/\*[\s\S]*?\*\//g;
const PLAIN_CONFIDENCE = 0.5;
/** A column that more tables than this have does not say which is meant. */
const MAX_OWNERS = 3;

/** Finds the names of tables and columns in prose and in SQL, which may be only a fragment. */
export class MentionFinder {
  private readonly tables: Map<string, Table[]>;
  private readonly columns: Map<string, ColumnTraits[]>;

  constructor(traits: Map<Table, ColumnTraits[]>) {
    this.tables = byName([...traits.keys()], ({ name }) => name);
    this.columns = byName([...traits.values()].flat(), ({ column }) => column.name);
  }

  /** What some prose and some SQL name together, so that either can say whose column the other means. */
  find(prose: string, sql: string): Mentions {
    const names = [...namesIn(prose, false), ...namesIn(sql.replace(LITERAL_OR_COMMENT, ' '), true)];
    const found: Mentions = { tables: new Map(), columns: new Map() };
    const isSure = ({ parts, followsFrom }: Name): boolean => followsFrom || parts.length > 1;
    for (const name of names.filter(isSure)) this.addTables(name, found);
    for (const name of names)
      if (!isSure(name) && this.columnsOf(name, found).length === 0) this.addTables(name, found);
    for (const name of names)
      if (!(name.followsFrom && this.tables.has(name.parts.at(-1) ?? ''))) this.addColumns(name, found);
    return found;
  }

  /** The name may be `table`, `schema.table`, `table.column` or `schema.table.column`. */
  private addTables({ parts, isPlain }: Name, found: Mentions): void {
    const [first = '', second = ''] = parts;
    const qualified = this.tables.get(second)?.filter(({ schema }) => schema.toLowerCase() === first) ?? [];
    const owners = new Set(this.columns.get(second)?.map(({ table }) => table));
    const bare = this.tables.get(first)?.filter((table) => parts.length === 1 || owners.has(table)) ?? [];
    for (const table of qualified.length > 0 ? qualified : bare)
      raiseScore(found.tables, table, isPlain ? PLAIN_CONFIDENCE : 1);
  }

  private addColumns(name: Name, found: Mentions): void {
    const confidence = name.isPlain ? PLAIN_CONFIDENCE : 1;
    const known = this.columnsOf(name, found);
    for (const column of known) raiseScore(found.columns, column, confidence);
    const last = name.parts.at(-1) ?? '';
    const all = this.columns.get(last) ?? [];
    if (known.length > 0 || name.isPlain || this.tables.has(last) || all.length > MAX_OWNERS) return;
    for (const column of all) {
      raiseScore(found.columns, column, 1 / all.length);
      raiseScore(found.tables, column.table, 1 / all.length);
    }
  }

  /** The columns of that name in the tables found so far. A qualifier that names none of them is taken for an alias. */
  private columnsOf({ parts }: Name, { tables }: Mentions): ColumnTraits[] {
    const columns = this.columns.get(parts.at(-1) ?? '')?.filter(({ table }) => tables.has(table)) ?? [];
    const qualified = columns.filter(({ table }) => table.name.toLowerCase() === parts.at(-2));
    return qualified.length > 0 ? qualified : columns;
  }
}

function byName<T>(items: T[], nameOf: (item: T) => string): Map<string, T[]> {
  const keyOf = (item: T): string => nameOf(item).toLowerCase();
  return new Map(groupBy(items, keyOf).map((same) => [keyOf(same[0]), same]));
}

function namesIn(text: string, isSql: boolean): Name[] {
  return [...text.matchAll(NAME)].flatMap(([, from, backtick, name = '', after]) => {
    // A function's name, or the first word of ORDER BY or GROUP BY, is not a table's.
    if (after === '(' || (after && /^(order|group|partition)$/i.test(name))) return [];
    const parts = parseName(name).map((part) => part.text.toLowerCase());
    return { parts, isPlain: !isSql && !backtick && !/[._]/.test(name), followsFrom: from !== undefined };
  });
}
