import type { Node } from 'libpg-query';
import { constantOf, functionOf, nodeAs, operation, operatorOf, rewrite } from '../syntax/nodes.js';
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
