import type { Node } from 'libpg-query';
import type { Table } from '../schema/table.js';
import { selectOf } from '../syntax/deparse.js';
import { booleanNode, columnRef, isNull, nodeAs, target } from '../syntax/nodes.js';
import { subqueryFor } from './block-query.js';
import type { Inspection } from './inspection.js';
import type { ExpressionUse } from './uses.js';

const NULL: Node = { A_Const: { isnull: true } };

/**
 * Whether any of these uses affects the result. If their places do not show it, the query is run without them.
 * `isHarmless` says whether an OR around a use only adds other agreed conditions.
 */
export async function hasEffect(
  inspection: Inspection,
  uses: ExpressionUse[],
  isHarmless = ({ alternatives }: ExpressionUse): boolean => alternatives.length === 0,
): Promise<boolean> {
  if (uses.some((use) => use.isCertain && isHarmless(use))) return true;
  const isSameIf = (isMet: boolean): Promise<boolean> =>
    inspection.isSameWith((node) => {
      const use = uses.find((one) => one.node === node);
      if (!use || use.role === 'value') return use && NULL;
      // Dropping the rows in which the column is NULL is not the effect that was agreed.
      if (isMet) return use.isNegated ? isNull(node) : { BoolExpr: { boolop: 'NOT_EXPR', args: [isNull(node)] } };
      return booleanNode(use.isNegated);
    });
  // An empty result that stays empty either way shows nothing. The preview notes that it is empty.
  if (inspection.result.count === 0) return !(await isSameIf(true)) || isSameIf(false);
  // Under OR, a condition does nothing if both sides let in every row, or if the other side already lets in its rows.
  const isUnderOr = uses.every(({ alternatives }) => alternatives.length > 0);
  return !(await isSameIf(true)) && !(isUnderOr && (await isSameIf(false)));
}

/** Whether the result is the same once a table has only the rows that meet a condition. */
export function isSameWithin(inspection: Inspection, table: Table, condition: Node): Promise<boolean> {
  const sources = inspection.query.blocks.flatMap(({ sources }) => sources).filter((source) => source.table === table);
  return inspection.isSameWith((node) => {
    const source = sources.find((one) => one.node === node);
    const from: Node = { RangeVar: { ...nodeAs(node, 'RangeVar'), alias: undefined } };
    const targetList = table.columns.map(({ name }) => target(columnRef(name)));
    return source && subqueryFor(source, selectOf({ targetList, fromClause: [from], whereClause: condition }));
  });
}
