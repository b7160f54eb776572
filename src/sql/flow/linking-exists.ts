import { field } from '../../base/json.js';
import { quoteLiteral, QueryError } from '../db/database.js';
import { stringsOf } from '../postgres/row-sources.js';
import type { Catalog } from '../postgres/catalog.js';
import { columnId, isTextArray, type Table } from '../schema/table.js';
import type { Workspace } from '../workspace/workspace.js';
import { type SqlContext, workspaceOf } from './context.js';
import { valueSubject, readLinking } from './linking.js';
import { asError } from './query-tests.js';

/** Each table, column and value that the linking names and the database does not have. */
export async function missingReferences(context: SqlContext): Promise<string[]> {
  const { candidates, joins, values, formulas } = readLinking(context);
  const workspace = await workspaceOf(context);
  const catalog = await workspace.stock.catalog();
  const faults = candidates.flatMap(({ table }) =>
    catalog.table(table) ? [] : `There is no table ${table}. ${catalog.hint(table, 'table')}`,
  );
  const columns = [
    ...candidates.flatMap(({ table, columns = [] }) =>
      catalog.table(table) ? columns.map((name) => (catalog.column(name) ? name : `${table}.${name}`)) : [],
    ),
    ...joins.flatMap(({ left, right }) => [left, right]),
    ...values.map((one) => one.column),
  ];
  for (const name of new Set(columns))
    if (!catalog.column(name)) faults.push(`There is no column ${name}. ${catalog.hint(name, 'column')}`);
  for (const one of values) faults.push(...(await missingValue(workspace, catalog, one)));
  const tables = candidates.flatMap(({ table, promoted }) => (promoted !== false && catalog.table(table)) || []);
  for (const { concept, sql } of formulas)
    faults.push(...(await formulaProblems(workspace, sql, tables)).map((fault) => `The formula for ${concept}: ${fault}`));
  return faults;
}

/** The database itself is asked, since the index has only the frequent values. */
async function missingValue(
  workspace: Workspace,
  catalog: Catalog,
  { column: name, value }: { column: string; value: string },
): Promise<string[]> {
  const place = catalog.column(name);
  if (!place || place.column.labels?.includes(value)) return [];
  const id = columnId(place.table, place.column);
  const held = isTextArray(place.column) ? `any (${place.column.quoted})` : place.column.quoted;
  const found = await workspace
    .own(`select from ${place.table.id} where ${quoteLiteral(value.replaceAll('\0', '\ufffd'))} = ${held} limit 1`)
    .catch((error) => {
      // The text is no value of that type, or the type has no "=".
      if (error instanceof QueryError && /^(22|42883)/.test(error.state)) return undefined;
      throw error;
    });
  if (found?.rows.length) return [];
  const near = (await workspace.search(value, { kind: 'values' })).find((hit) => hit.id === id)?.value;
  return [
    `No row has ${valueSubject(id, value)}. ${near === undefined ? 'Search for the value.' : `Did you mean ${quoteLiteral(near)}?`}`,
  ];
}

/** A formula is a piece of a query that is yet to be written, so its aliases are not known. Its columns' names are. */
async function formulaProblems({ queries }: Workspace, sql: string, tables: Table[]): Promise<string[]> {
  const query = await queries.guard(/^\s*(select|with)\b/i.test(sql) ? sql : `select ${sql}`).catch(asError);
  if ('error' in query) return [query.error];
  const [used, known] = [new Set<string>(), new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name)))];
  JSON.stringify(query.tree, (key, node) => {
    if (key === 'ColumnRef') used.add(stringsOf(field(node, 'fields')).at(-1) ?? '');
    const defined =
      key === 'ResTarget'
        ? [field(node, 'name')]
        : key === 'aliasname'
          ? [node]
          : /colnames$/.test(key)
            ? stringsOf(node)
            : [];
    for (const name of defined) known.add(String(name));
    return node;
  });
  return [
    ...query.tables.flatMap((table) => (tables.includes(table) ? [] : `It reads ${table.id}, which is not promoted.`)),
    ...[...used].flatMap((name) => (name === '' || known.has(name) ? [] : `No promoted table has a column ${name}.`)),
  ];
}
