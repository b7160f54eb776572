import type { Node } from 'libpg-query';
import { nodeAs, operatorOf, stringsOf } from './nodes.js';
import type { ResolvedQuery } from './resolve.js';

/** Two operands that a node compares. `right` has several for a list or a subquery. */
export interface Comparison {
  left: Node;
  right: Node[];
  /** `equal` includes IN, ANY and containment in an array. */
  kind: 'equal' | 'like' | 'ilike' | 'range';
  isNegated: boolean;
}

const KINDS: Record<string, [Comparison['kind'], isNegated: boolean]> = {
  '=': ['equal', false],
  '<>': ['equal', true],
  '@>': ['equal', false],
  '<@': ['equal', false],
  '&&': ['equal', false],
  '~~': ['like', false],
  '!~~': ['like', true],
  '~~*': ['ilike', false],
  '!~~*': ['ilike', true],
  ...Object.fromEntries(['<', '<=', '>', '>=', 'BETWEEN'].map((name) => [name, ['range', false]])),
  'NOT BETWEEN': ['range', true],
};

/** What a node compares: one pair, or one for each field of a row. It is empty if the node is no comparison. */
export function comparisonsOf(query: ResolvedQuery, node: Node): Comparison[] {
  const { arg, args = [] } = nodeAs(node, 'CaseExpr') ?? {};
  if (arg)
    return [
      {
        left: arg,
        right: args.flatMap((when) => nodeAs(when, 'CaseWhen')?.expr ?? []),
        kind: 'equal',
        isNegated: false,
      },
    ];
  const { testexpr, operName } = nodeAs(node, 'SubLink') ?? {};
  const { kind: form, lexpr = testexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
  const known = KINDS[testexpr ? (stringsOf(operName).at(-1) ?? '=') : operatorOf(node)];
  if (!lexpr || !known || form === 'AEXPR_NULLIF') return [];
  const [kind, isNegated] = [known[0], known[1] !== (form === 'AEXPR_DISTINCT')];
  const fieldsOf = (row: Node): Node[] => nodeAs(row, 'RowExpr')?.args ?? [row];
  const rows = rexpr ? (nodeAs(rexpr, 'List')?.items ?? [rexpr]).map(fieldsOf) : [];
  const outputs = query.blockOf(node)?.outputs ?? [];
  return fieldsOf(lexpr).map((left, at) => {
    return { left, right: outputs[at]?.expressions ?? rows.flatMap((row) => row[at] ?? []), kind, isNegated };
  });
}
