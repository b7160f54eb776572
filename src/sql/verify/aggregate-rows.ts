import type { Node } from 'libpg-query';
import { hasSubqueryOrWindow } from '../syntax/aggregates.js';
import type { QueryBlock } from '../syntax/model.js';
import { childrenOf, functionOf, nodeAs, operation } from '../syntax/nodes.js';
import type { ResolvedQuery } from '../syntax/resolve.js';
import { keepsRows, type RowPath } from './row-ids.js';

/** A call of `sum`, `avg` or `count`, and the rows that it should take once each. */
export interface AggregatedRows {
  call: Node;
  /** It is right if the rows of any one of these occur once. `count(*)` may be counting any of the joined tables. */
  choices: RowPath[][];
  /** What the rows are grouped by. */
  keys: Node[];
  /** Which rows add something. */
  filters: Node[];
}

/** What a node aggregates, if it is a call that repeated rows would distort. */
export function aggregatedBy(query: ResolvedQuery, block: QueryBlock, node: Node): AggregatedRows | undefined {
  const { args: [argument] = [], agg_distinct, agg_filter, over } = nodeAs(node, 'FuncCall') ?? {};
  const name = functionOf(node);
  // In a grouped block, a window function takes the groups and not the joined rows.
  if (!['sum', 'avg', 'count'].includes(name) || agg_distinct || (over && block.isGrouped)) return undefined;
  const paths = argument ? pathsOf(query, block, argument) : [];
  const windows = (block.statement.windowClause ?? []).map((one) => nodeAs(one, 'WindowDef'));
  const window = windows.find((one) => one?.name === (over?.name ?? over?.refname)) ?? over;
  const filters = agg_filter ? [agg_filter] : [];
  if (argument && 'CaseExpr' in argument)
    filters.push(
      name === 'sum'
        ? operation(argument, '<>', { A_Const: { sval: { sval: '0' } } })
        : { NullTest: { arg: argument, nulltesttype: 'IS_NOT_NULL' } },
    );
  return {
    call: node,
    choices: paths.length > 0 ? [paths] : leavesOf(block).map((path) => [path]),
    // ROLLUP and CUBE also total across their keys, so those do not keep rows apart.
    keys: over ? (window?.partitionClause ?? []) : block.groupKeys.filter((key) => !('GroupingSet' in key)),
    filters,
  };
}

/** Where the rows come from that give an expression its value. The conditions of a CASE give it none. */
function pathsOf(query: ResolvedQuery, block: QueryBlock, node: Node, seen = new Map<Node, RowPath[]>()): RowPath[] {
  const known = seen.get(node);
  if (known) return known;
  const { args = [], defresult } = nodeAs(node, 'CaseExpr') ?? {};
  const results = [...args.map((when) => nodeAs(when, 'CaseWhen')?.result), defresult].filter(
    (result) => result !== undefined,
  );
  const below = query.columnsOf(node).flatMap(({ source, column }): RowPath[] => {
    if (source.owner !== block) return [];
    const inner = source.block;
    const isComputedPerRow = column.expressions.some(hasSubqueryOrWindow);
    if (!inner || !keepsRows(inner) || isComputedPerRow) return [[source]];
    return column.expressions.flatMap((one) => pathsOf(query, inner, one, seen)).map((path) => [source, ...path]);
  });
  const all = [
    ...below,
    ...('CaseExpr' in node ? results : childrenOf(node)).flatMap((child) => pathsOf(query, block, child, seen)),
  ];
  const paths = all.filter((path, at) => all.findIndex((other) => isSamePath(path, other)) === at);
  seen.set(node, paths);
  return paths;
}

const MAX_LEAVES = 30;

/** The tables and grouped subqueries that a block joins, also inside its other subqueries. */
export function leavesOf(block: QueryBlock): RowPath[] {
  const paths: RowPath[] = [];
  const visit = (from: QueryBlock, path: RowPath): void => {
    for (const source of from.sources) {
      if (paths.length >= MAX_LEAVES) return;
      if (source.block && keepsRows(source.block)) visit(source.block, [...path, source]);
      else paths.push([...path, source]);
    }
  };
  visit(block, []);
  return paths;
}

/** Whether two paths lead through the same sources. */
const isSamePath = (one: RowPath, other: RowPath): boolean =>
  one.length === other.length && one.every((source, at) => source === other[at]);
