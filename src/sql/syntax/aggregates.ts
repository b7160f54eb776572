import type { Node } from 'libpg-query';
import { functionOf, nodeAs, partsOf } from './nodes.js';

/** Aggregates that reduce rows to a single figure. */
export const SUMMARIZERS: ReadonlySet<string> = new Set(
  `avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every max min mode percentile_cont
  percentile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev
  stddev_pop stddev_samp sum var_pop var_samp variance`.split(/\s+/),
);

/** Aggregates whose result still holds the rows' values. */
export const COLLECTORS: ReadonlySet<string> = new Set(
  `any_value array_agg json_agg json_agg_strict json_object_agg jsonb_agg jsonb_agg_strict jsonb_object_agg range_agg
  range_intersect_agg string_agg`.split(/\s+/),
);

/** Whether a node is a window function's call. */
export const isWindowCall = (node: Node): boolean => nodeAs(node, 'FuncCall')?.over !== undefined;

/** Whether a node is the call of a built-in aggregate, other than as a window function. */
export function isAggregateCall(node: Node): boolean {
  const name = functionOf(node);
  return (SUMMARIZERS.has(name) || COLLECTORS.has(name)) && !isWindowCall(node);
}

/** Whether an expression aggregates, outside its subqueries. */
export const hasAggregate = (node: Node): boolean => partsOf(node).some(isAggregateCall);

/** Whether an expression has a subquery or a window function, so that its value depends on other rows. */
export const hasSubqueryOrWindow = (node: Node): boolean =>
  partsOf(node).some((part) => 'SubLink' in part || isWindowCall(part));
