import { escapeRegExp } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import { nearest } from '../../base/text/suggest.js';
import type { ResultSet } from '../db/database.js';
import { DATABASE_QUERY, TABLES_QUERY } from './catalog-query.js';
import { exclusionMatcher, type NamePart, parseName, foldCase } from './identifiers.js';
import { type Column, columnId, type Table } from '../schema/table.js';

type CatalogRow = Omit<Table, 'columns'> & {
  columns: (Column & { denied?: true })[];
  /** Its partitions and children, whose rows it shows. */
  parts?: [schema: string, name: string][];
};

interface DatabaseInfo {
  name: string;
  /** Functions that take a whole row. */
  rowFunctions: string[];
  /** Of composite types, and no function's name. */
  fields: string[];
}

/** What a workspace shows of its database. What is excluded, or closed to the login, is not in it. */
export class Catalog {
  readonly tables: Table[] = [];
  /** The exclusions that cover nothing. */
  readonly idle: string[];
  /** The row types that would give away the names of excluded columns. */
  readonly hiddenTypes = new Set<string>();
  private readonly byName: Map<string, Table[]>;
  private readonly hidden = new Map<Table, string[]>();
  private readonly excludedNames?: RegExp;
  private readonly rules: { pattern: string; covers: (path: string[]) => boolean }[];

  static async read(query: (sql: string) => Promise<ResultSet>, exclude: string[]): Promise<Catalog> {
    const values = async <T>(sql: string): Promise<T[]> =>
      (await query(sql)).rows.map(([json]) => JSON.parse(json ?? ''));
    const [about] = await values<DatabaseInfo>(DATABASE_QUERY);
    return new Catalog(about as DatabaseInfo, await values<CatalogRow>(TABLES_QUERY), exclude);
  }

  private constructor(
    readonly about: DatabaseInfo,
    found: CatalogRow[],
    exclude: string[],
  ) {
    this.rules = exclude.map((pattern) => ({ pattern, covers: exclusionMatcher(pattern) }));
    const idle = new Set(exclude);
    const secrets: string[] = [];
    const isExcluded = (...path: string[]): boolean => {
      const covering = this.rules.filter(({ covers }) => covers(path));
      for (const { pattern } of covering) idle.delete(pattern);
      if (covering.length > 0)
        secrets.push(path.slice(-2).join('.'), ...path.slice(-1).filter((last) => last.includes('_')));
      return covering.length > 0;
    };
    for (const { columns: all, parts = [], ...rest } of found) {
      const types = [`${rest.schema}.${rest.name}`, ...(rest.onPath ? [rest.name] : [])];
      const isOut = isExcluded(rest.schema, rest.name) || parts.some((part) => isExcluded(...part));
      if (isOut || all.some(({ name }) => isExcluded(rest.schema, rest.name, name)))
        for (const type of types) this.hiddenTypes.add(type);
      if (isOut) continue;
      const columns = all.filter(({ name, denied }) => !isExcluded(rest.schema, rest.name, name) && !denied);
      if (columns.length === 0) continue;
      const table = { ...rest, columns };
      this.tables.push(table);
      const hidden = all.filter((column) => !columns.includes(column)).map(({ name }) => name);
      if (hidden.length > 0) this.hidden.set(table, hidden);
    }
    this.idle = [...idle];
    this.byName = new Map(
      groupBy(this.tables, ({ name }) => name.toLowerCase()).map((same) => [same[0].name.toLowerCase(), same]),
    );
    const byId = new Map(this.tables.map((table) => [table.id, table]));
    const shows = (table: Table | undefined, names: string[]): boolean =>
      names.every((name) => table?.columns.some((column) => column.quoted === name));
    for (const table of this.tables) {
      table.keys = table.keys.filter(
        ({ columns, target }) => shows(table, columns) && (!target || shows(byId.get(target.table), target.columns)),
      );
    }
    const shown = new Set(this.tables.flatMap(({ name, columns }) => [name, ...columns.map((column) => column.name)]));
    const own = [...new Set(secrets)].filter((name) => !shown.has(name));
    if (own.length > 0) this.excludedNames = new RegExp(`(?<!\\w)(${own.map(escapeRegExp).join('|')})(?!\\w)`, 'i');
  }

  /** The table that a query means. */
  relation(schema: string | undefined, name: string): Table | undefined {
    return this.byName
      .get(name.toLowerCase())
      ?.find((one) => one.name === name && (schema === undefined ? one.onPath : one.schema === schema));
  }

  idleWarnings(): string[] {
    return this.idle.map(
      (pattern) =>
        `The exclusion "${pattern}" covers nothing that this login can read. If it should, check its spelling.`,
    );
  }

  /** Whether an exclusion covers `[schema, table]` or `[schema, table, column]`. */
  excludes(path: string[]): boolean {
    return this.rules.some(({ covers }) => covers(path));
  }

  hiddenColumns(table: Table): string[] {
    return this.hidden.get(table) ?? [];
  }

  /** Whether a note names something excluded: with what it belongs to, or by a name of several words. */
  mentionsExcluded(text: string): boolean {
    return this.excludedNames?.test(text.replaceAll('"', '')) ?? false;
  }

  /** The table that a person or an agent means, who may leave out the schema and the quotes where that is clear. */
  table(written: string): Table | undefined {
    return this.tableAt(parseName(written));
  }

  column(written: string): { table: Table; column: Column } | undefined {
    const parts = parseName(written);
    const [last, table] = [parts.at(-1), this.tableAt(parts.slice(0, -1))];
    const column = last && table && only(matching(table.columns, last, ({ name }) => name));
    return table && column && { table, column };
  }

  /** A sentence on what may have been meant by a name that finds nothing. */
  hint(written: string, kind: 'table' | 'column'): string {
    const parts = parseName(written);
    const last = parts.at(-1)?.text ?? '';
    const owner = kind === 'column' ? this.tableAt(parts.slice(0, -1)) : undefined;
    const names = (owner?.columns ?? (kind === 'table' ? this.tables : [])).map(({ name }) => name);
    const guess = nearest(last, names);
    const ids = owner
      ? owner.columns.filter(({ name }) => name === guess).map((column) => columnId(owner, column))
      : (this.byName.get(guess?.toLowerCase() ?? '') ?? []).map(({ id }) => id);
    if (ids.length > 0) return `Did you mean ${ids.slice(0, 5).join(' or ')}?`;
    return `Search for it, and write it as schema.table${kind === 'column' ? '.column' : ''}.`;
  }

  private tableAt(parts: NamePart[]): Table | undefined {
    const [name, schema, more] = parts.toReversed();
    if (!name || more) return undefined;
    const same = this.byName.get(name.text.toLowerCase()) ?? [];
    const fitting = matching(schema ? matching(same, schema, (one) => one.schema) : same, name, (one) => one.name);
    return only(fitting) ?? only(fitting.filter(({ onPath }) => onPath));
  }
}

const only = <T>(items: T[]): T | undefined => (items.length === 1 ? items[0] : undefined);

function matching<T>(items: T[], part: NamePart, nameOf: (item: T) => string): T[] {
  const exact = items.filter((item) => nameOf(item) === foldCase(part));
  return exact.length > 0 ? exact : items.filter((item) => nameOf(item).toLowerCase() === part.text.toLowerCase());
}
