import type { Node } from 'libpg-query';
import { SUMMARIZERS } from '../syntax/aggregates.js';
import { childrenOf, constantOf, functionOf, nodeAs, operation, operatorOf, rewrite } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';

const MIRRORED: Record<string, string> = { '>': '<', '>=': '<=' };
const COMMUTATIVE = new Set(['+', '*', '=', '<>']);
/** For an outer aggregate, the inner ones that it merely totals. */
const TOTALS: Record<string, string[]> = { sum: ['sum', 'count'], min: ['min'], max: ['max'] };

const sorted = (nodes: Node[]): Node[] =>
  nodes
    .map((node) => ({ node, key: fingerprint(node) }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ node }) => node);

/** An inlined expression with the differences removed that never change its value: operand order and pre-aggregation. */
export function normalForm(expression: Node): Node {
  return rewrite(expression, (node) => {
    const { kind, lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
    if (kind === 'AEXPR_OP' && lexpr && rexpr) {
      const [name, sides] = [operatorOf(node), [normalForm(lexpr), normalForm(rexpr)]];
      const [left, right] = (COMMUTATIVE.has(name) ? sorted(sides) : MIRRORED[name] ? sides.reverse() : sides) as [
        Node,
        Node,
      ];
      return operation(left, MIRRORED[name] ?? name, right);
    }
    const logic = nodeAs(node, 'BoolExpr');
    if (logic) return { BoolExpr: { boolop: logic.boolop, args: sorted((logic.args ?? []).map(normalForm)) } };
    const call = nodeAs(node, 'FuncCall');
    const [argument] = call?.args ?? [];
    if (!call || !argument || call.agg_distinct || call.over) return undefined;
    if (functionOf(node) === 'count' && constantOf(argument) !== undefined)
      return { FuncCall: { ...call, args: undefined, agg_star: true } };
    // A total that an outer join left NULL is often made zero first.
    const [first, fallback] = nodeAs(argument, 'CoalesceExpr')?.args ?? [];
    const inner = first && constantOf(fallback) === '0' ? first : argument;
    return !call.agg_filter && TOTALS[functionOf(node)]?.includes(functionOf(inner)) ? normalForm(inner) : undefined;
  });
}

/**
 * An inlined expression without what a question may add to a formula: a condition on an aggregate's rows, a window, and
 * the factor of a percentage. A count of a column that `isRowId` accepts becomes `count(*)`.
 */
export function withoutExtras(expression: Node, isRowId: (column: Node, isDistinct: boolean) => boolean): Node {
  return rewrite(expression, (node) => {
    const sides = operatorOf(node) === '*' ? childrenOf(node).filter((side) => !('String' in side)) : [];
    const [factor, other] = sides.toSorted((side) => (Number(constantOf(side)) === 100 ? -1 : 1));
    // A factor of 100.0 also makes a division exact, and so does 1.0.
    if (other && Number(constantOf(factor)) === 100)
      return operation({ A_Const: { fval: { fval: '1.0' } } }, '*', withoutExtras(other, isRowId));
    const call = SUMMARIZERS.has(functionOf(node)) ? nodeAs(node, 'FuncCall') : undefined;
    const [argument, second] = call?.args ?? [];
    if (!call || !argument || second) return call && { FuncCall: { ...call, over: undefined } };
    const bare = { ...call, over: undefined, agg_filter: undefined };
    if (functionOf(node) === 'count' && isRowId(argument, call.agg_distinct === true))
      return {
        FuncCall: { ...bare, args: undefined, agg_distinct: undefined, agg_star: true, agg_filter: call.agg_filter },
      };
    return { FuncCall: { ...bare, args: [onlyResultOf(argument, functionOf(node)) ?? argument] } };
  });
}

/** The result of a CASE that only picks the rows for an aggregate. */
function onlyResultOf(node: Node, aggregate: string): Node | undefined {
  const { args: [when, other] = [], defresult } = nodeAs(node, 'CaseExpr') ?? {};
  const addsNothing =
    !defresult || nodeAs(defresult, 'A_Const')?.isnull || (aggregate === 'sum' && constantOf(defresult) === '0');
  const result = !other && addsNothing ? nodeAs(when, 'CaseWhen')?.result : undefined;
  return result && !('A_Const' in result) ? result : undefined;
}
