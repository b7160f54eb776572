import type { Node } from 'libpg-query';
import { columnId, type TableColumn } from '../schema/table.js';
import type { QueryBlock, SourceColumn } from './model.js';
import { columnRef, functionOf, nodeAs, partsOf, rewrite, stringsOf } from './nodes.js';
import type { ResolvedQuery } from './resolve.js';

/** Functions of one value that leave it the same thing for the purpose of a join or a filter. */
const TRANSPARENT = new Set(['lower', 'upper', 'btrim', 'ltrim', 'rtrim', 'unaccent', 'unnest']);
/** Substitution stops here, since a chain of CTEs can double an expression at each step. */
const MAX_SUBSTITUTIONS = 500;

/** The table's own column, if the source is a table. */
export function tableColumnOf({ source: { table, columns }, column }: SourceColumn): TableColumn | undefined {
  const own = table?.columns[columns.indexOf(column)];
  return table && own && { table, column: own };
}

/** Every expression of a block, apart from those of its sources. */
export function expressionsOf({ outputs, conditions, groupKeys, sortKeys }: QueryBlock): Node[] {
  return [
    ...outputs.flatMap(({ expressions }) => expressions),
    ...conditions.map(({ node }) => node),
    ...groupKeys,
    ...sortKeys,
  ];
}

/** The columns of sources that an expression names, also inside its subqueries. */
export function referencesIn(query: ResolvedQuery, expression: Node): SourceColumn[] {
  const inBlock = (block?: QueryBlock): SourceColumn[] =>
    block
      ? [
          ...expressionsOf(block).flatMap((node) => referencesIn(query, node)),
          ...[...block.branches, ...block.sources.map((source) => (source.cte ? undefined : source.block))].flatMap(
            inBlock,
          ),
        ]
      : [];
  return partsOf(expression).flatMap((node) => [...query.columnsOf(node), ...inBlock(query.blockOf(node))]);
}

/** The columns of tables that an expression is computed from, through any CTEs and subqueries. */
export function dependenciesOf(query: ResolvedQuery, expression: Node): TableColumn[] {
  const found = new Map<string, TableColumn>();
  const pending = new Set([expression]);
  for (const node of pending) {
    for (const reference of referencesIn(query, node)) {
      const own = tableColumnOf(reference);
      if (own) found.set(columnId(own.table, own.column), own);
      for (const inner of reference.column.expressions) pending.add(inner);
    }
  }
  return [...found.values()];
}

/** What is left of an expression without its casts, aliases and changes of case: columns, constants or other nodes. */
export interface Operand {
  node: Node;
  column?: TableColumn;
  /** The functions that were removed. */
  functions: string[];
}

/** The values that an expression passes on unchanged. A list, a UNION or COALESCE has several. */
export function operandsOf(query: ResolvedQuery, expression: Node): Operand[] {
  const operands: Operand[] = [];
  const pending = new Map<Node, string[]>([[expression, []]]);
  for (const [node, functions] of pending) {
    const references = query.columnsOf(node);
    const name = functionOf(node);
    const inner = TRANSPARENT.has(name) ? (nodeAs(node, 'FuncCall')?.args ?? []).slice(0, 1) : passedOnBy(query, node);
    for (const one of inner) pending.set(one, name ? [...functions, name] : functions);
    for (const reference of references) {
      const column = tableColumnOf(reference);
      if (column) operands.push({ node, column, functions });
      for (const one of reference.column.expressions) pending.set(one, functions);
    }
    if (inner.length + references.length === 0) operands.push({ node, functions });
  }
  return operands;
}

function scalarSubquery(query: ResolvedQuery, node: Node): QueryBlock | undefined {
  return nodeAs(node, 'SubLink')?.subLinkType === 'EXPR_SUBLINK' ? query.blockOf(node) : undefined;
}

function passedOnBy(query: ResolvedQuery, node: Node): Node[] {
  const inner = nodeAs(node, 'TypeCast')?.arg ?? nodeAs(node, 'CollateClause')?.arg;
  if (inner) return [inner];
  const subquery = scalarSubquery(query, node);
  const list = nodeAs(node, 'List')?.items ?? nodeAs(node, 'A_ArrayExpr')?.elements;
  const alternatives = nodeAs(node, 'CoalesceExpr')?.args?.filter((one) => !('A_Const' in one));
  return subquery?.outputs[0]?.expressions ?? list ?? alternatives ?? [];
}

/**
 * An expression in terms of tables' columns alone: each alias is replaced by its definition, and each column by a
 * reference whose only name is the column's id. What has no single definition is left as it is.
 */
export function inlined(query: ResolvedQuery, expression: Node): Node {
  let left = MAX_SUBSTITUTIONS;
  const replace = (node: Node): Node | undefined => {
    const [reference] = query.columnsOf(node);
    const own = reference && tableColumnOf(reference);
    if (own) return columnRef(columnId(own.table, own.column));
    const subquery = scalarSubquery(query, node);
    const [definition, other] = (reference?.column ?? subquery?.outputs[0])?.expressions ?? [];
    return definition && !other && left-- > 0 ? rewrite(definition, replace) : undefined;
  };
  return rewrite(expression, replace);
}

/** The names that an inlined expression refers to, sorted. */
export function namesIn(expression: Node): string[] {
  const names = partsOf(expression).flatMap((node) => stringsOf(nodeAs(node, 'ColumnRef')?.fields).at(-1) ?? []);
  return [...new Set(names)].sort();
}

/** Whether an expression reads a column of a block around this one. */
export function isCorrelated(query: ResolvedQuery, expression: Node, block: QueryBlock): boolean {
  const encloses = (outer: QueryBlock, inner?: QueryBlock): boolean =>
    !!inner && (inner === outer || encloses(outer, inner.parent));
  return referencesIn(query, expression).some(({ source }) => encloses(source.owner, block.parent));
}
