import type { Node } from 'libpg-query';
import type { SchemaCatalog } from '../postgres/catalog.js';
import type { Table } from '../schema/table.js';
import { inlined, namesIn } from '../syntax/lineage.js';
import { childrenOf, columnRef, nodeAs, operation, operatorOf, partsOf, rewrite, stringsOf } from '../syntax/nodes.js';
import { parseSelect } from '../syntax/parse.js';
import { ResolvedQuery } from '../syntax/resolve.js';
import { idOf } from './agreed.js';
import { equalitiesIn } from './joins.js';
import { UseFinder } from './uses.js';

const MAX_READINGS = 16;

/** What a query must contain to use a formula. */
export interface FormulaParts {
  /** For each way to assign its column names to tables, the inlined expressions that are all needed. */
  readings: Node[][];
  /** The ids of the columns that it joins. */
  joins: [string, string][];
}

/** A formula as a statement: a SELECT stays as it is, and an expression becomes the only item of one. */
export const formulaAsSelect = (sql: string): string => (/^\s*(select|with)\b/i.test(sql) ? sql : `select ${sql}`);

/** Takes a formula apart. One that is a SELECT, or has a subquery, needs each of its conditions and computed columns. */
export async function formulaParts(sql: string, tables: Table[], catalog: SchemaCatalog): Promise<FormulaParts> {
  const { tree } = await parseSelect(formulaAsSelect(sql));
  const query = new ResolvedQuery(
    tree,
    (schema, name) =>
      catalog.relation(schema, name) ?? tables.find((table) => schema === undefined && table.name === name),
  );
  const equalities = equalitiesIn(query, new UseFinder(query).uses);
  const parts = query.blocks.flatMap(({ outputs, conditions, sources }) => {
    const computed = outputs
      .flatMap(({ expressions }) => expressions)
      .filter((node) => !('A_Const' in node) && !('ColumnRef' in node && sources.length > 0));
    const filters = conditions
      .map(({ node }) => node)
      .filter((node) => !equalities.some(({ use }) => use.node === node));
    return [...computed, ...filters].map((node) => inlined(query, node));
  });
  const plain = parts.filter((node) => !partsOf(node).some((part) => 'SubLink' in part));
  const joined = equalities
    .flatMap(({ pairs }) => pairs)
    .map(([left, right]) => operation(columnRef(left), '=', columnRef(right)));
  const readings = readingsOf([...plain, ...joined], tables, catalog);
  return {
    readings,
    joins: readings
      .flat()
      .map(joinIn)
      .filter((pair) => pair !== undefined),
  };
}

/** The sorted ids of the two columns, if an inlined expression only equates them. */
export function joinIn(expression: Node): [string, string] | undefined {
  const [left, right] = namesIn(expression);
  const isJoin =
    operatorOf(expression) === '=' && childrenOf(expression).every((side) => 'ColumnRef' in side || 'String' in side);
  return isJoin && left && right ? [left, right] : undefined;
}

/** A formula has no FROM clause, so a name in it may mean a column of any promoted table, under any alias. */
function readingsOf(parts: Node[], tables: Table[], catalog: SchemaCatalog): Node[][] {
  const pathOf = (node: Node): string[] => stringsOf(nodeAs(node, 'ColumnRef')?.fields);
  const unresolved = parts
    .flatMap((node) => partsOf(node))
    .filter((node) => 'ColumnRef' in node && !catalog.column(namesIn(node).join()));
  let choices: Map<string, string>[] = [new Map()];
  for (const [key, path] of new Map(unresolved.map((node) => [JSON.stringify(pathOf(node)), pathOf(node)]))) {
    const [name, qualifier] = path.toReversed();
    const all = tables.flatMap((table) =>
      table.columns.flatMap((column) => (column.name === name ? { table, column } : [])),
    );
    const qualified = all.filter(({ table }) => table.name === qualifier);
    const ids = (qualified.length > 0 ? qualified : all).map(idOf);
    choices = choices.flatMap((choice) => ids.map((id) => new Map(choice).set(key, id))).slice(0, MAX_READINGS);
  }
  return choices.map((choice) =>
    rewrite(parts, (node) => {
      const id = choice.get(JSON.stringify(pathOf(node)));
      return id === undefined ? undefined : columnRef(id);
    }),
  );
}
