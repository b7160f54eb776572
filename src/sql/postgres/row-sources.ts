import type { Alias, Node } from 'libpg-query';
import { listAt, textAt } from '../../base/json.js';
import type { Table } from '../schema/table.js';

/** Something in a FROM clause, under the name by which the query can refer to it. */
export interface RowSource {
  alias: string;
  /** Those that it shows rows of. Empty for a CTE or a subquery, whose own text is checked, and without a catalog. */
  tables: Table[];
  /** For a function: its known columns. Its value may be a scalar, so any other `alias.name` could call any function. */
  outputs?: string[];
}

/** What the names at one place in a query can mean. */
export interface NameScope {
  ctes: string[];
  /** Of the innermost SELECT. */
  local: RowSource[];
  /** With those of the SELECTs around it. */
  visible: RowSource[];
}

export const stringsOf = (nodes: unknown): string[] => listAt(nodes).map((node) => textAt(node, 'String', 'sval'));

export type TableLookup = (schema: string | undefined, name: string) => Table | undefined;

export function sourcesOf(node: Node | undefined, tableOf: TableLookup): RowSource[] {
  if (!node) return [];
  if ('RangeTableSample' in node) return sourcesOf(node.RangeTableSample.relation, tableOf);
  if ('RangeVar' in node) {
    const { schemaname, relname = '', alias } = node.RangeVar;
    return [{ alias: alias?.aliasname ?? relname, tables: [tableOf(schemaname, relname) ?? []].flat() }];
  }
  if ('JoinExpr' in node) {
    const { larg, rarg, alias } = node.JoinExpr;
    const sides = [larg, rarg].flatMap((side) => sourcesOf(side, tableOf));
    return alias ? [...sides, { alias: alias.aliasname ?? '', tables: sides.flatMap(({ tables }) => tables) }] : sides;
  }
  if (!('RangeFunction' in node)) return [];
  const { functions = [], alias, coldeflist = [], ordinality } = node.RangeFunction;
  const called = stringsOf(listAt(functions[0], 'List', 'items', 0, 'FuncCall', 'funcname')).at(-1) ?? '';
  const defined = coldeflist.map((column) => textAt(column, 'ColumnDef', 'colname'));
  const outputs = [...namesIn(alias, called), ...defined, 'key', 'value', ...(ordinality ? ['ordinality'] : [])];
  // With no alias, an expression such as COALESCE(…) goes by its keyword, so it stands for every name.
  return [{ alias: alias?.aliasname ?? called, tables: [], outputs }];
}

/** A function with one nameless result gives its column the alias. */
function namesIn(alias: Alias | undefined, called: string): string[] {
  if (alias?.colnames) return stringsOf(alias.colnames);
  const isNameless = /^(generate_(series|subscripts)|regexp_(split_to_table|matches)|string_to_table|unnest)$/.test(
    called,
  );
  return isNameless ? [alias?.aliasname ?? called] : [];
}
