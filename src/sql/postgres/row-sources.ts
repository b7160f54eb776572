import type { Alias, Node } from 'libpg-query';
import { listAt, textAt } from '../../base/json.js';
import type { Table } from '../schema/table.js';
import { stringsOf } from '../syntax/nodes.js';
import type { TableLookup } from '../syntax/resolve.js';

/** An item of a FROM clause, under the name that the query uses for it. */
export interface FromItem {
  alias: string;
  /** The tables behind it. Empty without a catalog, and for a CTE or subquery, which is checked separately. */
  tables: Table[];
  /** A function's known columns. Its value may be a scalar, so any other `alias.name` could be a function call. */
  outputs?: string[];
}

/** What names can refer to at one place in a query. */
export interface NameScope {
  ctes: string[];
  /** The sources of the innermost SELECT. */
  local: FromItem[];
  /** Those, and the sources of the enclosing SELECTs. */
  visible: FromItem[];
}

/** The tables behind all of these sources. */
export const tablesOf = (sources: FromItem[]): Table[] => sources.flatMap(({ tables }) => tables);

/** The row sources that one item of a FROM clause introduces. */
export function sourcesOf(node: Node | undefined, tableOf: TableLookup): FromItem[] {
  if (!node) return [];
  if ('RangeTableSample' in node) return sourcesOf(node.RangeTableSample.relation, tableOf);
  if ('RangeVar' in node) {
    const { schemaname, relname = '', alias } = node.RangeVar;
    return [{ alias: alias?.aliasname ?? relname, tables: [tableOf(schemaname, relname) ?? []].flat() }];
  }
  if ('JoinExpr' in node) {
    const { larg, rarg, alias } = node.JoinExpr;
    const sides = [larg, rarg].flatMap((side) => sourcesOf(side, tableOf));
    return alias ? [...sides, { alias: alias.aliasname ?? '', tables: tablesOf(sides) }] : sides;
  }
  if (!('RangeFunction' in node)) return [];
  const { functions = [], alias, coldeflist = [], ordinality } = node.RangeFunction;
  const called = stringsOf(listAt(functions[0], 'List', 'items', 0, 'FuncCall', 'funcname')).at(-1) ?? '';
  const defined = coldeflist.map((column) => textAt(column, 'ColumnDef', 'colname'));
  const outputs = [...namesIn(alias, called), ...defined, 'key', 'value', ...(ordinality ? ['ordinality'] : [])];
  // With no alias, an expression such as COALESCE(…) is named by its keyword, so its empty alias matches any name.
  return [{ alias: alias?.aliasname ?? called, tables: [], outputs }];
}

const UNNAMED_RESULT = /^(generate_(series|subscripts)|regexp_(split_to_table|matches)|string_to_table|unnest)$/;

/** If a function has one unnamed result, its alias also names that column. */
function namesIn(alias: Alias | undefined, called: string): string[] {
  if (alias?.colnames) return stringsOf(alias.colnames);
  return UNNAMED_RESULT.test(called) ? [alias?.aliasname ?? called] : [];
}
