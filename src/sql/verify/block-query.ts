import type { Node, SelectStmt } from 'libpg-query';
import { comparisonsOf } from '../syntax/comparisons.js';
import { deparse, selectOf } from '../syntax/deparse.js';
import { isCorrelated } from '../syntax/lineage.js';
import type { QueryBlock, RowSource } from '../syntax/model.js';
import { booleanNode, conjunction, nodeAs, rewrite, target } from '../syntax/nodes.js';
import type { ResolvedQuery } from '../syntax/resolve.js';

/** The rows that a block reads, before it groups them, in a form that does not depend on the blocks around it. */
export interface BlockRows {
  from: Node[];
  where: Node[];
  /** What the block equates with columns of an outer block. Each set of these values is one run of the block. */
  keys: Node[];
}

/** A block's FROM and WHERE, without the conditions that refer to an outer block. */
export function rowsOf(query: ResolvedQuery, block: QueryBlock): BlockRows {
  const conditions = block.conditions.filter(({ clause }) => clause !== 'having');
  const correlated = conditions.map(({ node }) => node).filter((node) => isCorrelated(query, node, block));
  const sides = correlated
    .flatMap((node) => comparisonsOf(query, node))
    .flatMap(({ left, right, kind }) => (kind === 'equal' ? [left, ...right] : []));
  const from = block.statement.fromClause ?? [];
  return {
    from:
      correlated.length > 0
        ? rewrite(from, (node) =>
            correlated.includes(node) ? booleanNode(true) : block.sources.find((source) => source.node === node)?.node,
          )
        : from,
    where: conditions.flatMap(({ node, clause }) => (clause === 'where' && !correlated.includes(node) ? node : [])),
    keys: sides.filter((side) => !isCorrelated(query, side, block)),
  };
}

/** SQL for some columns of those rows, inside the WITH clauses that the block can see. */
export function selectRows(
  block: QueryBlock,
  { from, where }: Omit<BlockRows, 'keys'>,
  targetList: Node[],
): Promise<string> {
  let statement = selectOf({ targetList, fromClause: from, whereClause: conjunction(where) });
  for (const withClause of block.withs.toReversed()) statement = { ...selectAllFrom(statement), withClause };
  return deparse(withoutSchemas(statement));
}

/** `*` in a select list. */
export const ALL_COLUMNS = target({ ColumnRef: { fields: [{ A_Star: {} }] } });

function selectAllFrom(statement: SelectStmt): SelectStmt {
  const subquery: Node = {
    RangeSubselect: { subquery: { SelectStmt: statement }, alias: { aliasname: 'inner_rows' } },
  };
  return selectOf({ targetList: [ALL_COLUMNS], fromClause: [subquery] });
}

/** A subquery to stand in a source's place in a FROM clause. `names` rename its first columns. */
export function subqueryFor({ node, alias }: RowSource, statement: SelectStmt, names: string[] = []): Node {
  const lateral = nodeAs(node, 'RangeSubselect')?.lateral || 'RangeFunction' in node || undefined;
  const colnames = names.length > 0 ? names.map((sval) => ({ String: { sval } })) : undefined;
  return {
    RangeSubselect: {
      lateral,
      subquery: { SelectStmt: statement },
      alias: { aliasname: alias || 'unnamed', colnames },
    },
  };
}

/** Drops the schema from each `schema.table.column`, which would not find a subquery that stands in for the table. */
export function withoutSchemas(statement: SelectStmt): SelectStmt {
  return rewrite(statement, (node) => {
    const fields = nodeAs(node, 'ColumnRef')?.fields;
    return fields && { ColumnRef: { fields: fields.slice(-2) } };
  });
}
