import type { Node } from 'libpg-query';
import { groupBy } from '../../base/group-by.js';
import { QueryError, quoteLiteral } from '../db/database.js';
import { isText, type TableColumn } from '../schema/table.js';
import { hasAggregate, hasSubqueryOrWindow } from '../syntax/aggregates.js';
import { deparseExpression } from '../syntax/deparse.js';
import { dependenciesOf, inlined, namesIn } from '../syntax/lineage.js';
import { applyFunctions, type ComparedLiteral, literalsComparedBy } from '../syntax/literals.js';
import { columnRef, conjunctsOf, nodeAs, operation, rewrite } from '../syntax/nodes.js';
import { type AgreedLinking, type AgreedValue, connectedBy, idOf, valueSubject } from './agreed.js';
import { hasEffect, isSameWithin } from './effect.js';
import { finding, type SqlFinding } from './finding.js';
import type { Inspection } from './inspection.js';
import { type ExpressionUse, isOnKeptSide } from './uses.js';

/** A comparison with a constant, where the query uses it. */
export type LiteralUse = { use: ExpressionUse; literal: ComparedLiteral };

const MAX_TRIED = 3;
const MAX_LISTED = 5;

/** Each comparison of a column with a constant that can decide which rows count. */
export function literalUses({ query, uses }: Inspection): LiteralUse[] {
  return uses.flatMap((use) =>
    decidesRows(use) || 'CaseExpr' in use.node
      ? literalsComparedBy(query, use.node).flatMap((literal) => (isOnKeptSide(use, query) ? [] : { use, literal }))
      : [],
  );
}

/** Whether a constant stands for this value of its column. */
export function isLiteralFor(literal: Omit<ComparedLiteral, 'node' | 'isNegated'>, value: string): boolean {
  const { text, functions, kind } = literal;
  const { column } = literal.column;
  if (column.category === 'N') return text.trim() !== '' && Number(text) === Number(value);
  if (column.category === 'B') return /^[ty1]|^on/i.test(text) === /^[ty1]|^on/i.test(value);
  if (column.category === 'D') return withoutMidnight(text) === withoutMidnight(value);
  const ignoresCase = kind === 'ilike' || column.type.endsWith('citext');
  const rules = [...(ignoresCase ? ['lower'] : []), ...(/^character(\(|$)/.test(column.type) ? ['rtrim'] : [])];
  return kind !== 'range' && applyFunctions(text, rules) === applyFunctions(applyFunctions(value, functions), rules);
}

/** Checks that each agreed value filters the result, and that no other value of its column is let in beside it. */
export class ValueChecker {
  private readonly literals: LiteralUse[];
  private readonly isJoined: (one: string, other: string) => boolean;

  constructor(
    private readonly inspection: Inspection,
    private readonly linking: AgreedLinking,
  ) {
    this.literals = literalUses(inspection);
    this.isJoined = connectedBy(linking.joins.map(([left, right]) => [idOf(left), idOf(right)]));
  }

  async check(agreed: AgreedValue): Promise<SqlFinding[]> {
    const subject = valueSubject(idOf(agreed.column), agreed.value);
    // With a `filter`, a value stands for its own rows, so it is no bound of a range.
    const matches = this.literals.filter(
      ({ literal }) => this.isFor(literal, agreed) && !(agreed.filter && literal.kind === 'range'),
    );
    const indirect = matches.length > 0 ? undefined : await this.findByRunning(agreed, this.inspection.uses);
    const loose = matches.flatMap(({ use, literal }) =>
      literal.kind === 'ilike' || literal.functions.length > 0 ? use : [],
    );
    const { others = [] } = indirect ?? (await this.findByRunning(agreed, loose)) ?? {};
    if (others.length > 0) return [widened(agreed.column, others)];
    const uses = indirect ? [indirect.use] : matches.map(({ use }) => use);
    if (uses.length === 0)
      return [
        finding(
          'missing_value',
          `The agreed value ${subject} does not filter the result.`,
          'Compare that column with it, in a part of the query that the result reads.',
        ),
      ];
    if (agreed.filter && matches.length > 0 && (await this.isReversed(agreed, matches))) {
      const [wanted, done] = agreed.filter === 'exclude' ? ['leave out', 'keeps'] : ['keep', 'leaves out'];
      return [
        finding('missing_value', `The query ${done} the rows with ${subject}.`, `It was agreed to ${wanted} them.`),
      ];
    }
    const isPositive = (use: ExpressionUse): boolean =>
      !use.isNegated && !matches.some((one) => one.use === use && one.literal.isNegated);
    const isHarmless = (use: ExpressionUse): boolean =>
      use.alternatives.every((node) => isPositive(use) && this.isAgreedCondition(node));
    if (!(await hasEffect(this.inspection, uses, isHarmless))) {
      const remedy = 'The rows are the same without it. Make it a condition that each row must meet.';
      return [finding('no_effect', `The condition on ${subject} has no effect.`, remedy)];
    }
    const isBypassed = ({ alternatives }: ExpressionUse): boolean =>
      alternatives.some((node) => !this.testsColumn(node, agreed.column));
    if (!agreed.filter || !uses.every(isBypassed)) return [];
    const remedy = 'AND binds more tightly than OR, so check the brackets.';
    return [finding('missing_value', `An OR lets rows in whether or not they have ${subject}.`, remedy)];
  }

  /** Whether the query does the opposite of a value's `filter`. Only running it can tell that of CASE or a subquery. */
  private async isReversed({ column, value, filter }: AgreedValue, matches: LiteralUse[]): Promise<boolean> {
    const isDirect = ({ use }: LiteralUse): boolean => use.role === 'filter' && !use.isIndirect;
    const isOpposite = ({ use, literal }: LiteralUse): boolean =>
      (use.isNegated !== literal.isNegated) !== (filter === 'exclude');
    const direct = matches.filter(isDirect);
    if (direct.some((one) => !isOpposite(one))) return false;
    if (direct.length === matches.length) return true;
    if (column.column.category === 'A' || this.inspection.result.count === 0) return false;
    const hasValue = operation(columnRef(column.column.name), '=', { A_Const: { sval: { sval: value } } });
    const lacksValue: Node = { A_Expr: { ...nodeAs(hasValue, 'A_Expr'), kind: 'AEXPR_DISTINCT' } };
    const [wanted, unwanted] = filter === 'exclude' ? [lacksValue, hasValue] : [hasValue, lacksValue];
    const dependsOnlyOn = (rows: Node): Promise<boolean> => isSameWithin(this.inspection, column.table, rows);
    return (await dependsOnlyOn(unwanted)) && !(await dependsOnlyOn(wanted));
  }

  /** Whether a row can meet a condition only through a test of this column. */
  private testsColumn(node: Node, column: TableColumn): boolean {
    const { boolop, args = [] } = nodeAs(node, 'BoolExpr') ?? {};
    if (boolop === 'OR_EXPR') return args.every((arg) => this.testsColumn(arg, column));
    if (boolop === 'AND_EXPR') return args.some((arg) => this.testsColumn(arg, column));
    return dependenciesOf(this.inspection.query, node).some((one) => this.isJoined(idOf(one), idOf(column)));
  }

  /** Values that a filter lets in beside the agreed ones of the same column. */
  unagreed(): SqlFinding[] {
    const { values, formulas } = this.linking;
    const extra = this.literals.filter(({ use, literal }) => {
      const keepsRows = use.role === 'filter' && literal.kind === 'equal';
      const siblings = this.literals.filter(
        (other) => other.use.condition === use.condition && idOf(other.literal.column) === idOf(literal.column),
      );
      const isBesideAgreed = siblings.some((other) => values.some((value) => this.isFor(other.literal, value)));
      const isInFormula = formulas.some(({ sql }) => sql.includes(quoteLiteral(literal.text)));
      return keepsRows && isBesideAgreed && !isInFormula && !values.some((value) => this.isFor(literal, value));
    });
    return groupBy(extra, ({ literal }) => idOf(literal.column)).map((same) =>
      widened(
        same[0].literal.column,
        same.map(({ literal }) => literal.text),
      ),
    );
  }

  /** A filter on one side of an agreed join filters the other too. */
  private isFor(literal: ComparedLiteral, { column, value }: AgreedValue): boolean {
    return this.isJoined(idOf(literal.column), idOf(column)) && isLiteralFor(literal, value);
  }

  private isAgreedCondition(node: Node): boolean {
    const isAgreed = (literal: ComparedLiteral): boolean =>
      !literal.isNegated && this.linking.values.some((value) => this.isFor(literal, value));
    const { boolop, args = [] } = nodeAs(node, 'BoolExpr') ?? {};
    if (boolop === 'OR_EXPR') return args.every((arg) => this.isAgreedCondition(arg));
    return conjunctsOf(node).some((part) => literalsComparedBy(this.inspection.query, part).some(isAgreed));
  }

  /** Finds a condition on the column alone that picks out the value without naming it, such as a LIKE pattern. */
  private async findByRunning(
    agreed: AgreedValue,
    uses: ExpressionUse[],
  ): Promise<{ use: ExpressionUse; others: string[] } | undefined> {
    const { query } = this.inspection;
    const { table, column } = agreed.column;
    const candidates = uses.flatMap((use) => {
      const expression = decidesRows(use) && !isOnKeptSide(use, query) ? inlined(query, use.node) : undefined;
      const isPlain = expression && !hasAggregate(expression) && !hasSubqueryOrWindow(expression);
      return isPlain && namesIn(expression).join() === idOf(agreed.column) ? { use, expression } : [];
    });
    const sameColumn = this.linking.values.filter((one) => idOf(one.column) === idOf(agreed.column));
    const isOneOf = (text: string, values: AgreedValue[]): boolean =>
      values.some(({ value }) => isLiteralFor({ text, column: agreed.column, functions: [], kind: 'equal' }, value));
    let widest: { use: ExpressionUse; others: string[] } | undefined;
    for (const { use, expression } of candidates.slice(0, MAX_TRIED)) {
      const test = await deparseExpression(
        rewrite(expression, (node) => ('ColumnRef' in node ? columnRef(column.name) : undefined)),
      );
      const isExcluded = (agreed.filter === 'exclude' && !use.isIndirect) !== use.isNegated;
      const [item, from] =
        isText(column) && column.category === 'A'
          ? ['item', `, unnest(${column.quoted}) as items (item)`]
          : [column.quoted, ''];
      const sql = `select distinct ${item}::text from ${table.id}${from} where ${isExcluded ? 'not' : ''} (${test}) limit ${sameColumn.length + MAX_LISTED}`;
      const rows = await this.inspection
        .rows(sql)
        .catch((error) => (error instanceof QueryError && !error.isTimeout ? [] : Promise.reject(error)));
      const passing = rows.flatMap(([text]) => text ?? []);
      const others = from ? [] : passing.filter((text) => !isOneOf(text, sameColumn));
      if (!passing.some((text) => isOneOf(text, [agreed]))) continue;
      if (others.length === 0) return { use, others };
      widest ??= { use, others: this.inspection.showsValues ? others : ['…'] };
    }
    return widest;
  }
}

const decidesRows = ({ role }: ExpressionUse): boolean => role !== 'value';

const withoutMidnight = (text: string): string => text.replace(/[ T]00:00(:00)?([+-]00)?$/, '');

function widened(column: TableColumn, others: string[]): SqlFinding {
  const listed = [...new Set(others)].sort().slice(0, MAX_LISTED).map(quoteLiteral).join(', ');
  return finding(
    'unagreed_value',
    `The filter on ${idOf(column)} also has ${listed}, which was not agreed.`,
    'Name just the agreed values.',
  );
}
