import type { CaseExpr, Node } from 'libpg-query';
import { isAggregateCall, isWindowCall } from '../syntax/aggregates.js';
import { expressionsOf, isCorrelated, referencesIn } from '../syntax/lineage.js';
import type { QueryBlock, RowCondition, RowSource } from '../syntax/model.js';
import { childrenOf, constantOf, functionOf, nodeAs, operatorOf, partsOf } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';
import type { ResolvedQuery } from '../syntax/resolve.js';

/** Where an expression stands, as far as that decides what it can do to the result. */
interface Position {
  /** `filter` removes rows, `branch` is a condition of CASE or FILTER, and `value` is anything else. */
  role: 'filter' | 'branch' | 'value';
  /** Whether its place alone shows that it counts. If not, only running the query can tell. */
  isCertain: boolean;
  /** Whether a condition of CASE or FILTER may change nothing here: in a sort key, in HAVING or under `count`. */
  mayIgnoreBranches?: boolean;
  /** Whether it is under NOT within its own condition. */
  isNegated: boolean;
  /** Whether a subquery, an outer join, EXCEPT or CASE stands between it and the result, and could reverse it. */
  isIndirect: boolean;
  /** The other operands of each OR around it, or of each AND under NOT. */
  alternatives: Node[];
  /** The WHERE, HAVING or join condition that it is part of. */
  condition?: RowCondition;
}

/** An expression that the result may depend on. */
export interface ExpressionUse extends Position {
  node: Node;
  block: QueryBlock;
}

const TOP: Position = { role: 'value', isCertain: true, isNegated: false, isIndirect: false, alternatives: [] };

/** Walks from a query's result to all that it depends on. An unread CTE or subquery column is never reached. */
export class UseFinder {
  readonly uses: ExpressionUse[] = [];
  readonly blocks = new Set<QueryBlock>();
  private readonly visited = new Map<object, Set<string>>();

  constructor(private readonly query: ResolvedQuery) {
    const { root } = query;
    this.visitBlock(root, TOP);
    this.visitOutputs(root, TOP);
    for (const key of root.sortKeys) this.visit(key, root, { ...TOP, mayIgnoreBranches: true });
  }

  /** The sources of the blocks that were reached. */
  get sources(): RowSource[] {
    return [...this.blocks].flatMap(({ sources }) => sources);
  }

  /** Visits what decides which rows a block has. */
  private visitBlock(block: QueryBlock, outer: Position): void {
    if (!this.isNew(block, outer)) return;
    this.blocks.add(block);
    const { statement, sources, conditions, branches } = block;
    const isCertain = outer.isCertain && !conditions.some(({ node }) => mayBeConstantFalse(node));
    const at: Position = { ...outer, role: 'value', isCertain, isNegated: false, condition: undefined };
    for (const [side, branch] of branches.entries()) {
      // The other side of a UNION may bring back the rows that this one leaves out.
      const isMerged = statement.op === 'SETOP_UNION' && !statement.all;
      const isSubtracted = statement.op === 'SETOP_EXCEPT' && side === 1;
      const inner = { ...at, isCertain: isCertain && !isMerged, isIndirect: at.isIndirect || isSubtracted };
      this.visitBlock(branch, inner);
      if (!statement.all) this.visitOutputs(branch, inner);
    }
    // Among several sources, one is certain to count only once a column of it is used.
    for (const source of sources) this.visitSource(source, { ...at, isCertain: isCertain && sources.length === 1 });
    for (const condition of conditions)
      if (!condition.optional)
        this.visit(condition.node, block, {
          ...at,
          role: 'filter',
          condition,
          mayIgnoreBranches: condition.clause === 'having',
        });
    const limits = statement.limitCount || statement.limitOffset || statement.distinctClause;
    for (const key of [...block.groupKeys, ...(limits ? block.sortKeys : [])]) this.visit(key, block, at);
    if (statement.distinctClause) this.visitOutputs(block, { ...at, isCertain: false });
  }

  private visitSource(source: RowSource, outer: Position): void {
    if (!this.isNew(source, outer)) return;
    const at = { ...outer, isNegated: false, isIndirect: outer.isIndirect || source.isOptional };
    if (source.block) this.visitBlock(source.block, at);
    // A full join keeps the rows of both sides, whatever its condition.
    const isCertain = at.isCertain && !source.owner.sources.every(({ isOptional }) => isOptional);
    for (const condition of source.owner.conditions)
      if (condition.optional?.includes(source))
        this.visit(condition.node, source.owner, { ...at, role: 'filter', condition, isCertain });
  }

  private visitOutputs(block: QueryBlock, at: Position): void {
    for (const branch of block.branches) this.visitOutputs(branch, at);
    if (block.branches.length > 0) return;
    for (const node of block.outputs.flatMap(({ expressions }) => expressions)) this.visit(node, block, at);
  }

  private visit(node: Node, block: QueryBlock, at: Position): void {
    if (!this.isNew(node, at)) return;
    this.uses.push({ ...at, node, block });
    const asValue: Position = { ...at, role: 'value', isNegated: false };
    const { boolop, args = [] } = nodeAs(node, 'BoolExpr') ?? {};
    const test = nodeAs(node, 'BooleanTest');
    if (boolop === 'NOT_EXPR' || /FALSE$/.test(test?.booltesttype ?? '') !== /NOT/.test(test?.booltesttype ?? '')) {
      for (const arg of childrenOf(node)) this.visit(arg, block, { ...at, isNegated: !at.isNegated });
    } else if (boolop || test) {
      for (const arg of childrenOf(node)) {
        const others = boolop === (at.isNegated ? 'AND_EXPR' : 'OR_EXPR') ? args.filter((other) => other !== arg) : [];
        this.visit(arg, block, { ...at, alternatives: [...at.alternatives, ...others] });
      }
    } else if ('ColumnRef' in node) this.visitReference(node, at);
    else if ('CaseExpr' in node) this.visitCase(node.CaseExpr, block, at);
    else if (!isTimesZero(node)) {
      const { agg_filter, agg_star } = nodeAs(node, 'FuncCall') ?? {};
      // A condition inside a function or another comparison may or may not decide anything.
      const isWrapped = at.role !== 'value' || isAggregateCall(node) || isWindowCall(node);
      for (const child of childrenOf(node)) {
        const role =
          child === agg_filter || ((isWrapped || 'TypeCast' in child) && isCondition(child)) ? 'branch' : 'value';
        const mayIgnoreBranches = at.mayIgnoreBranches || (functionOf(node) === 'count' && child !== agg_filter);
        const isCertain = at.isCertain && (role === 'value' || (at.role === 'value' && !mayIgnoreBranches));
        this.visit(child, block, { ...asValue, role, isCertain, mayIgnoreBranches });
      }
      if (agg_star)
        for (const source of block.sources)
          this.visitSource(source, { ...asValue, isCertain: at.isCertain && !source.isOptional });
      this.visitSubquery(node, at);
    }
  }

  private visitReference(node: Node, at: Position): void {
    for (const { source, column } of this.query.columnsOf(node)) {
      if (!at.condition?.optional?.includes(source))
        this.visitSource(source, { ...at, role: 'value', condition: undefined });
      const blocks = leafBlocks(source.block);
      for (const expression of column.expressions) {
        const definer = blocks.find(({ outputs }) =>
          outputs.some(({ expressions }) => expressions.includes(expression)),
        );
        this.visit(expression, definer ?? source.owner, at);
      }
    }
  }

  private visitCase({ arg, args = [], defresult }: CaseExpr, block: QueryBlock, at: Position): void {
    const whens = args.flatMap((when) => nodeAs(when, 'CaseWhen') ?? []);
    const results = [...whens.map(({ result }) => result), defresult];
    const isCertain =
      at.isCertain && at.role === 'value' && !at.mayIgnoreBranches && new Set(results.map(fingerprint)).size > 1;
    for (const node of [arg, ...whens.map(({ expr }) => expr)])
      if (node)
        this.visit(node, block, {
          ...at,
          role: arg ? 'value' : 'branch',
          isCertain,
          isNegated: false,
          isIndirect: true,
        });
    const hasConstantTest = whens.some(({ expr }) => !arg && expr && isConstant(expr));
    for (const node of results)
      if (node) this.visit(node, block, { ...at, isCertain: at.isCertain && !hasConstantTest });
  }

  private visitSubquery(node: Node, at: Position): void {
    const block = this.query.blockOf(node);
    if (!block) return;
    const isExists = nodeAs(node, 'SubLink')?.subLinkType === 'EXISTS_SUBLINK';
    const variesByRow = expressionsOf(block).some((one) => isCorrelated(this.query, one, block));
    const hasOneRow = block.isGrouped && block.groupKeys.length === 0 && !block.statement.havingClause;
    const isCertain = at.isCertain && (!isExists || (variesByRow && !hasOneRow));
    const inner: Position = {
      ...at,
      role: 'value',
      isCertain,
      isNegated: false,
      isIndirect: true,
      condition: undefined,
    };
    this.visitBlock(block, inner);
    if (!isExists) this.visitOutputs(block, inner);
  }

  private isNew(item: object, at: Position): boolean {
    const { role, isCertain, isNegated, isIndirect, mayIgnoreBranches, alternatives } = at;
    const keys = this.visited.get(item) ?? new Set();
    const key = [role, isCertain, isNegated, isIndirect, !mayIgnoreBranches, alternatives.length > 0].join();
    return !keys.has(key) && !!this.visited.set(item, keys.add(key));
  }
}

const leafBlocks = (block?: QueryBlock): QueryBlock[] =>
  !block ? [] : block.branches.length > 0 ? block.branches.flatMap(leafBlocks) : [block];

const isConstant = (node: Node): boolean =>
  partsOf(node).every((part) => !('ColumnRef' in part || 'SubLink' in part || 'FuncCall' in part));

/** `TRUE` and `1 = 1` are common fillers. Any other constant condition may remove every row. */
function mayBeConstantFalse(node: Node): boolean {
  const { lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
  const isFiller =
    constantOf(node) === 'true' || (operatorOf(node) === '=' && fingerprint(lexpr) === fingerprint(rexpr));
  return isConstant(node) && !isFiller;
}

const isTimesZero = (node: Node): boolean =>
  operatorOf(node) === '*' && childrenOf(node).some((child) => Number(constantOf(child) || Number.NaN) === 0);

/** Whether a node is a condition, or a cast of one, by its form. */
export function isCondition(node: Node): boolean {
  const cast = nodeAs(node, 'TypeCast')?.arg;
  if (cast) return isCondition(cast);
  const isComparison = /[=<>~]|BETWEEN/.test(operatorOf(node)) && !/^[-#]>/.test(operatorOf(node));
  return (isComparison && nodeAs(node, 'A_Expr')?.kind !== 'AEXPR_NULLIF') || 'BoolExpr' in node || 'NullTest' in node;
}

/** Whether a use is in an outer join's ON, about the side whose rows all stay, so that it removes none of them. */
export function isOnKeptSide({ node, condition, role }: ExpressionUse, query: ResolvedQuery): boolean {
  const optional = condition?.optional;
  if (!optional || role !== 'filter') return false;
  const own = referencesIn(query, node).filter(({ source }) => source.owner === optional[0]?.owner);
  return own.length > 0 && own.every(({ source }) => !optional.includes(source));
}
