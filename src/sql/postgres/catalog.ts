import { escapeRegExp } from '../../base/fs/paths.js';
import { nearest } from '../../base/text/suggest.js';
import type { ResultSet } from '../db/database.js';
import { applyManifest } from '../knowledge/dbt.js';
import { type Column, columnId, type Key, type Table, type TableColumn } from '../schema/table.js';
import { DATABASE_QUERY, TABLES_QUERY } from './catalog-query.js';
import { type DerivedExclusion, ExclusionTracer, RELATIONS_QUERY, type RelationRow } from './derived-exclusions.js';
import { FUNCTIONS_QUERY, FunctionCatalog, type FunctionRow } from './functions.js';
import { exclusionMatcher, foldCase, type NamePart, parseName } from './identifiers.js';

type CatalogRow = Omit<Table, 'columns'> & {
  columns: (Column & { denied?: true })[];
  /** Its partitions and child tables, whose rows it includes. */
  parts?: [schema: string, name: string][];
};

/** The settings that decide what a catalog has. `dbt` is the path of a manifest. */
export interface CatalogSettings {
  exclude: string[];
  trusted_views: string[];
  dbt?: string;
}

interface DatabaseInfo {
  name: string;
  /** Functions that take a whole row. */
  rowFunctions: string[];
  /** Fields of composite types, except those named like a function. */
  fields: string[];
}

/** The tables that a workspace shows. It omits whatever is excluded, or not readable by the login. */
export class SchemaCatalog {
  readonly tables: Table[] = [];
  /** The exclusions that match nothing. */
  readonly unusedExclusions: string[];
  /** The row types that would give away the names of excluded columns. */
  readonly hiddenTypes = new Set<string>();
  private readonly byName = new Map<string, Table[]>();
  private readonly hidden = new Map<Table, string[]>();
  private readonly excludedNames?: RegExp;

  static async read(
    query: (sql: string) => Promise<ResultSet>,
    { exclude, trusted_views, dbt }: CatalogSettings,
  ): Promise<SchemaCatalog> {
    const values = async <T>(sql: string): Promise<T[]> =>
      (await query(sql)).rows.map(([json]) => JSON.parse(json ?? ''));
    const [about] = await values<DatabaseInfo>(DATABASE_QUERY);
    const found = await values<CatalogRow>(TABLES_QUERY);
    const isManifestUnused = dbt !== undefined && !applyManifest(dbt, found);
    const functions = new FunctionCatalog(await values<FunctionRow>(FUNCTIONS_QUERY));
    const tracer = new ExclusionTracer(exclude.length > 0 ? await values<RelationRow>(RELATIONS_QUERY) : [], functions);
    await tracer.trace(coveredByAny(exclude), coveredByAny(trusted_views));
    return new SchemaCatalog(about as DatabaseInfo, found, exclude, functions, tracer, isManifestUnused);
  }

  private constructor(
    readonly info: DatabaseInfo,
    found: CatalogRow[],
    exclude: string[],
    private readonly functions: FunctionCatalog,
    private readonly tracer: ExclusionTracer,
    /** Whether the workspace has a dbt manifest that names none of the tables. */
    readonly isManifestUnused: boolean,
  ) {
    const derived = new Set(tracer.derived.map(({ path }) => JSON.stringify(path)));
    const rules = exclude.map((pattern) => ({ pattern, covers: exclusionMatcher(pattern) }));
    const unused = new Set(exclude);
    const excluded: string[] = [];
    const isExcluded = (...path: string[]): boolean => {
      const covering = rules.filter(({ covers }) => covers(path));
      for (const { pattern } of covering) unused.delete(pattern);
      const isCovered = covering.length > 0 || derived.has(JSON.stringify(path));
      if (isCovered) excluded.push(path.slice(-2).join('.'), ...path.slice(-1).filter((last) => last.includes('_')));
      return isCovered;
    };
    for (const { columns: all, parts = [], ...rest } of found) {
      const types = [`${rest.schema}.${rest.name}`, ...(rest.onPath ? [rest.name] : [])];
      const isTableExcluded = isExcluded(rest.schema, rest.name) || parts.some((part) => isExcluded(...part));
      if (isTableExcluded || all.some(({ name }) => isExcluded(rest.schema, rest.name, name)))
        for (const type of types) this.hiddenTypes.add(type);
      if (isTableExcluded) continue;
      const columns = all.filter(({ name, denied }) => !isExcluded(rest.schema, rest.name, name) && !denied);
      if (columns.length === 0) continue;
      const table = { ...rest, columns };
      this.tables.push(table);
      const lowerName = table.name.toLowerCase();
      this.byName.set(lowerName, [...(this.byName.get(lowerName) ?? []), table]);
      const hidden = all.filter((column) => !columns.includes(column)).map(({ name }) => name);
      if (hidden.length > 0) this.hidden.set(table, hidden);
    }
    this.unusedExclusions = [...unused];
    const byId = new Map(this.tables.map((table) => [table.id, table]));
    const showsAll = (table: Table | undefined, names: string[]): boolean =>
      names.every((name) => table?.columns.some((column) => column.quoted === name));
    const showsTarget = ({ target }: Key): boolean => !target || showsAll(byId.get(target.table), target.columns);
    for (const table of this.tables)
      table.keys = table.keys.filter((key) => showsAll(table, key.columns) && showsTarget(key));
    const shown = new Set(this.tables.flatMap(({ name, columns }) => [name, ...columns.map((column) => column.name)]));
    const hiddenOnly = [...new Set(excluded)].filter((name) => !shown.has(name));
    if (hiddenOnly.length > 0)
      this.excludedNames = new RegExp(`(?<!\\w)(${hiddenOnly.map(escapeRegExp).join('|')})(?!\\w)`, 'i');
    for (const item of this.tables.flatMap((table) => [table, ...table.columns]))
      if (item.comment && this.mentionsExcluded(item.comment)) delete item.comment;
  }

  /** Resolves a table's name as PostgreSQL would. */
  relation(schema: string | undefined, name: string): Table | undefined {
    return this.byName
      .get(name.toLowerCase())
      ?.find((one) => one.name === name && (schema === undefined ? one.onPath : one.schema === schema));
  }

  exclusionWarnings(): string[] {
    const problem = 'covers nothing that this login can read. Check it for typos.';
    return this.unusedExclusions.map((pattern) => `The exclusion "${pattern}" ${problem}`);
  }

  /** What is hidden only because it is made from something excluded. */
  get derivedExclusions(): DerivedExclusion[] {
    return this.tracer.derived;
  }

  /** Whether the function at this path is marked immutable, and can reach nothing excluded or forbidden. */
  isPureFunction(path: string[], forbidden: Set<string>): boolean {
    return this.functions.onlyComputes(path, this.tracer.isRestricted, forbidden);
  }

  /** Whether the database has a function or operator of this name that could read something excluded. */
  mayReachExcluded(name: string): boolean {
    return this.tracer.hidesAnything && this.functions.mayReach(name.toLowerCase(), this.tracer.isRestricted);
  }

  hiddenColumns(table: Table): string[] {
    return this.hidden.get(table) ?? [];
  }

  /** Whether text names something excluded, either qualified or by a name that contains an underscore. */
  mentionsExcluded(text: string): boolean {
    return this.excludedNames?.test(text.replaceAll('"', '')) ?? false;
  }

  /** Resolves a name leniently: the schema and the quotes may be left out if it is unambiguous. */
  table(text: string): Table | undefined {
    return this.tableAt(parseName(text));
  }

  column(text: string): TableColumn | undefined {
    const parts = parseName(text);
    const [last, table] = [parts.at(-1), this.tableAt(parts.slice(0, -1))];
    const column = last && table && only(matching(table.columns, last, ({ name }) => name));
    return table && column && { table, column };
  }

  /** Suggests what an unknown name may have meant. */
  hint(text: string, kind: 'table' | 'column'): string {
    const parts = parseName(text);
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
    const matches = matching(schema ? matching(same, schema, (one) => one.schema) : same, name, (one) => one.name);
    return only(matches) ?? only(matches.filter(({ onPath }) => onPath));
  }
}

function coveredByAny(patterns: string[]): (path: string[]) => boolean {
  const tests = patterns.map(exclusionMatcher);
  return (path) => tests.some((covers) => covers(path));
}

const only = <T>(items: T[]): T | undefined => (items.length === 1 ? items[0] : undefined);

/** Exact matches, or failing that those that differ only in case. */
function matching<T>(items: T[], part: NamePart, nameOf: (item: T) => string): T[] {
  const exact = items.filter((item) => nameOf(item) === foldCase(part));
  return exact.length > 0 ? exact : items.filter((item) => nameOf(item).toLowerCase() === part.text.toLowerCase());
}
