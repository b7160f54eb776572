import { field } from '../../base/json.js';
import { QueryError, quoteLiteral } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { columnId, isTextArray, type Table } from '../schema/table.js';
import { stringsOf } from '../syntax/nodes.js';
import { valueSubject } from '../verify/agreed.js';
import { formulaAsSelect } from '../verify/formula-parts.js';
import type { Workspace } from '../workspace/workspace.js';
import { type SqlContext, workspaceOf } from './context.js';
import { readLinking } from './linking.js';
import { asError } from './query-tests.js';

/** Each table, column and value that the linking names but the database lacks. */
export async function missingReferences(context: SqlContext): Promise<string[]> {
  const { candidates, joins, values, formulas } = readLinking(context);
  const workspace = await workspaceOf(context);
  const catalog = await workspace.sources.catalog();
  const problems = candidates.flatMap(({ table }) =>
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
    if (!catalog.column(name)) problems.push(`There is no column ${name}. ${catalog.hint(name, 'column')}`);
  for (const { column, value } of values) problems.push(...(await missingValue(workspace, catalog, column, value)));
  const tables = candidates.flatMap(({ table, promoted }) => (promoted !== false && catalog.table(table)) || []);
  for (const { concept, sql } of formulas)
    for (const problem of await formulaProblems(workspace, sql, tables))
      problems.push(`The formula for ${concept}: ${problem}`);
  return problems;
}

/** Asks the database, because the index holds only the frequent values. */
async function missingValue(
  workspace: Workspace,
  catalog: SchemaCatalog,
  name: string,
  value: string,
): Promise<string[]> {
  const entry = catalog.column(name);
  if (!entry || entry.column.labels?.includes(value)) return [];
  const id = columnId(entry.table, entry.column);
  const operand = isTextArray(entry.column) ? `any (${entry.column.quoted})` : entry.column.quoted;
  const found = await workspace
    .queryUnguarded(
      `select from ${entry.table.id} where ${quoteLiteral(value.replaceAll('\0', '\ufffd'))} = ${operand} limit 1`,
    )
    .catch((error) => {
      // The text is not a value of that type, or the type has no "=" operator.
      if (error instanceof QueryError && /^(22|42883)/.test(error.state)) return undefined;
      throw error;
    });
  if (found?.rows.length) return [];
  const near = (await workspace.search(value, { kind: 'values' })).find((hit) => hit.id === id)?.value;
  const remedy = near === undefined ? 'Search for the value.' : `Did you mean ${quoteLiteral(near)}?`;
  return [`No row has ${valueSubject(id, value)}. ${remedy}`];
}

/** A formula is a fragment of a query that does not exist yet, so only its column names can be checked. */
async function formulaProblems({ queries }: Workspace, sql: string, tables: Table[]): Promise<string[]> {
  const query = await queries.guard(formulaAsSelect(sql)).catch(asError);
  if ('error' in query) return [query.error];
  const [used, known] = [new Set<string>(), new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name)))];
  // The replacer is just a way to visit every node.
  JSON.stringify(query.tree, (key, node) => {
    if (key === 'ColumnRef') used.add(stringsOf(field(node, 'fields')).at(-1) ?? '');
    if (key === 'ResTarget') known.add(String(field(node, 'name')));
    if (key === 'aliasname') known.add(String(node));
    if (key.endsWith('colnames')) for (const name of stringsOf(node)) known.add(name);
    return node;
  });
  return [
    ...query.tables.flatMap((table) => (tables.includes(table) ? [] : `It reads ${table.id}, which is not promoted.`)),
    ...[...used].flatMap((name) => (name === '' || known.has(name) ? [] : `No promoted table has a column ${name}.`)),
  ];
}
