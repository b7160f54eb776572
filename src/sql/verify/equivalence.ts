import type { Node } from 'libpg-query';
import { type Cell, QueryError } from '../db/database.js';
import type { TableColumn } from '../schema/table.js';
import { hasAggregate } from '../syntax/aggregates.js';
import { deparseExpression } from '../syntax/deparse.js';
import { namesIn } from '../syntax/lineage.js';
import { columnRef, nodeAs, operation, operatorOf, partsOf, rewrite } from '../syntax/nodes.js';
import { idOf } from './agreed.js';
import type { Inspection } from './inspection.js';
import { isCondition } from './uses.js';

const SAMPLE_ROWS = 400;
const GROUPS = 5;
/** A `real` has about this many significant digits. */
const TOLERANCE = 1e-6;

/**
 * Tests which inlined expressions are another spelling of a formula, by having PostgreSQL compute them all on made-up
 * rows. Those mix each column's own values, its extremes, NULL if it has any, and the constants that it is compared with.
 */
export async function equivalentTo(
  inspection: Inspection,
  formula: Node,
  candidates: Node[],
  columns: TableColumn[],
): Promise<Node[]> {
  const ids = columns.map(idOf);
  const sqlOf = (node: Node): Promise<string> => deparseExpression(runnable(node, ids));
  const isGrouped = candidates.some(hasAggregate);
  const wanted = isGrouped && !hasAggregate(formula) ? `sum(${await sqlOf(formula)})` : await sqlOf(formula);
  const pools = await Promise.all(columns.map((column) => valuePool(column, [formula, ...candidates])));
  const picks = ids.map(
    (_, at) => `pool${at}.items[1 + abs(hashtext(n::text || ':${at}') % cardinality(pool${at}.items))] as c${at}`,
  );
  const from = [
    `generate_series(1, ${SAMPLE_ROWS}) as numbers (n)`,
    ...pools.map((pool, at) => `(${pool}) as pool${at}`),
  ];
  const sample = `select ${['n', ...picks].join(', ')} from ${from.join(', ')}`;
  const matching = async (some: Node[]): Promise<Node[]> => {
    try {
      const list = [wanted, ...(await Promise.all(some.map(sqlOf)))].join(', ');
      const rows = await inspection.rows(
        `select ${list} from (${sample}) as sample ${isGrouped ? `group by n % ${GROUPS}` : ''}`,
      );
      const saysSomething = rows.some(([cell]) => cell !== null);
      return some.filter((_, at) => saysSomething && rows.every((row) => isSameValue(row[0], row[at + 1], isGrouped)));
    } catch (error) {
      if (!(error instanceof QueryError) || error.isTimeout) throw error;
      // One candidate that fails on a made-up row must not hide the others.
      const found: Node[] = [];
      for (const one of some.length > 1 ? some : []) found.push(...(await matching([one])));
      return found;
    }
  };
  const found: Node[] = [];
  for (const one of await matching(candidates))
    if (
      !isCondition(formula) ||
      'TypeCast' in formula ||
      isGrouped ||
      (await agreesOnRealRows(inspection, formula, one, columns))
    )
      found.push(one);
  return found;
}

/** Made-up rows may all miss the gap between two bounds, so two conditions on one table are also compared on its rows. */
async function agreesOnRealRows(
  inspection: Inspection,
  one: Node,
  other: Node,
  columns: TableColumn[],
): Promise<boolean> {
  const [table, second] = new Set(columns.map((entry) => entry.table));
  if (!table || second) return true;
  const [left, right] = await Promise.all(
    [one, other].map((node) => deparseExpression(runnable(node, columns.map(idOf)))),
  );
  const named = columns.map(({ column }, at) => `${column.quoted} as c${at}`).join(', ');
  const differs = `coalesce(${left}, false) <> coalesce(${right}, false)`;
  return (
    (await inspection.rows(`select 1 from (select ${named} from ${table.id}) as own where ${differs} limit 1`))
      .length === 0
  );
}

/** A query for one row, whose array `items` has the values to try in a column. */
async function valuePool(entry: TableColumn, expressions: Node[]): Promise<string> {
  const { table, column } = entry;
  const name = column.quoted;
  const constants = expressions
    .flatMap((node) => partsOf(node))
    .flatMap((node) => {
      const { lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
      const sides =
        lexpr && rexpr && /[=<>]|BETWEEN/.test(operatorOf(node))
          ? [lexpr, ...(nodeAs(rexpr, 'List')?.items ?? [rexpr])]
          : [];
      return sides.some((side) => 'ColumnRef' in side && namesIn(side).join() === idOf(entry))
        ? sides.filter((side) => 'A_Const' in (nodeAs(side, 'TypeCast')?.arg ?? side))
        : [];
    });
  const literals = new Set(await Promise.all(constants.map(deparseExpression)));
  // One scan finds the extremes, and then a NULL in place of the third item if the column has any.
  const extremes = `select unnest(array[min(${name}), max(${name}), case when count(${name}) = count(*) then min(${name}) end]) from ${table.id}`;
  const firstNull = column.nullable ? [`(select ${name} from ${table.id} where ${name} is null limit 1)`] : [];
  const parts = [
    `(select distinct on (${name}::text) ${name} from (select ${name} from ${table.id} limit 1000) as head limit 12)`,
    ...('ND'.includes(column.category) ? [extremes] : firstNull),
    ...[...literals].map((literal) => `select cast(${literal} as ${column.type}) from generate_series(1, 3)`),
  ];
  return `select array_agg(item) as items from (${parts.join(' union all ')}) as found (item)`;
}

/** Names the columns as the sample does, and makes a division by zero NULL, since a query may guard against that or not. */
function runnable(expression: Node, ids: string[]): Node {
  return rewrite(expression, (node) => {
    if ('ColumnRef' in node) return columnRef(`c${ids.indexOf(namesIn(node).join())}`);
    const { lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
    if (operatorOf(node) !== '/' || !lexpr || !rexpr) return undefined;
    const zeroAsNull = {
      ...nodeAs(operation(runnable(rexpr, ids), '=', { A_Const: { ival: {} } }), 'A_Expr'),
      kind: 'AEXPR_NULLIF' as const,
    };
    return operation(runnable(lexpr, ids), '/', { A_Expr: zeroAsNull });
  });
}

/** As a condition, NULL is false. As the total of no rows, it is zero. */
function isSameValue(one: Cell | undefined, other: Cell | undefined, isTotal: boolean): boolean {
  const isNothing = (cell: Cell | undefined): boolean =>
    cell === null || cell === 'f' || (isTotal && Number(cell) === 0);
  if (one === other || (isNothing(one) && isNothing(other))) return true;
  const [a, b] = [Number(one || Number.NaN), Number(other || Number.NaN)];
  return Math.abs(a - b) <= TOLERANCE * Math.max(Math.abs(a), Math.abs(b));
}
