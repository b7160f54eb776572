import type { Node } from 'libpg-query';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { selectOf } from '../syntax/deparse.js';
import type { QueryBlock, RowSource } from '../syntax/model.js';
import { columnRef, nodeAs, rewrite, stringsOf, target } from '../syntax/nodes.js';
import { ALL_COLUMNS, subqueryFor } from './block-query.js';

/** The way from a block's FROM clause, through subqueries that keep their rows, down to where the rows come from. */
export type RowPath = RowSource[];

/** `row_number() over ()`, as the parser gives it. */
const ROW_NUMBER: Node = {
  FuncCall: {
    funcname: [{ String: { sval: 'row_number' } }],
    over: { frameOptions: 1058 },
    funcformat: 'COERCE_EXPLICIT_CALL',
  },
};

/** Whether each of a block's rows is one row of its FROM clause. */
export function keepsRows(block: QueryBlock): boolean {
  return !block.isGrouped && !block.statement.distinctClause && block.sources.length > 0;
}

/** Rewrites a FROM clause so that it also yields what identifies the row at the end of each path. */
export function withRowIds(
  from: Node[],
  paths: RowPath[],
  catalog: SchemaCatalog,
  depth = 0,
): { from: Node[]; ids: Node[][] } {
  const ids: Node[][] = [];
  const replacements = new Map<Node, Node>();
  for (const source of new Set(paths.map(([first]) => first as RowSource))) {
    const own = paths.flatMap((path, at) => (path[0] === source ? { rest: path.slice(1), at } : []));
    const alias = source.alias || 'unnamed';
    const key = storedKeyOf(source, catalog);
    if (key) {
      for (const { at } of own) ids[at] = key.map((name) => columnRef(alias, name));
      continue;
    }
    const deeper = own.filter(({ rest }) => rest.length > 0);
    let node = source.node;
    if (source.block && deeper.length > 0) {
      const { statement } = source.block;
      const inner = withRowIds(
        statement.fromClause ?? [],
        deeper.map(({ rest }) => rest),
        catalog,
        depth + 1,
      );
      const targets = deeper.flatMap(({ at }, index) => {
        const named = (inner.ids[index] ?? []).map((id, part) => ({ id, name: `row_id_${depth}_${at}_${part}` }));
        ids[at] = named.map(({ name }) => columnRef(alias, name));
        return named.map(({ id, name }) => target(id, name));
      });
      const rewritten = {
        ...statement,
        fromClause: inner.from,
        targetList: [...(statement.targetList ?? []), ...targets],
      };
      node = subqueryFor(
        source,
        rewritten,
        source.columns.map(({ name }) => name),
      );
    }
    if (deeper.length < own.length) {
      const name = `row_number_${depth}`;
      const columns = source.table ? source.columns.map((column) => target(columnRef(column.name))) : [ALL_COLUMNS];
      node = subqueryFor(source, selectOf({ targetList: [...columns, target(ROW_NUMBER, name)], fromClause: [node] }));
      for (const { at, rest } of own) if (rest.length === 0) ids[at] = [columnRef(alias, name)];
    }
    replacements.set(source.node, node);
  }
  return { from: rewrite(from, (node) => replacements.get(node)), ids };
}

/** The columns that identify a table's row. A view has none, and `ctid` needs the right to read every column. */
function storedKeyOf({ table, node }: RowSource, catalog: SchemaCatalog): string[] | undefined {
  if (!table || stringsOf(nodeAs(node, 'RangeVar')?.alias?.colnames).length > 0) return undefined;
  const primary = table.keys.find(({ kind }) => kind === 'primary')?.columns;
  if (primary) return table.columns.flatMap(({ name, quoted }) => (primary.includes(quoted) ? name : []));
  if (catalog.hiddenColumns(table).length > 0 || table.kind === 'view' || table.kind === 'foreign table')
    return undefined;
  return table.kind === 'partitioned table' ? ['tableoid', 'ctid'] : ['ctid'];
}
