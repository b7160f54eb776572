import type { Node } from 'libpg-query';
import { groupBy } from '../../base/group-by.js';
import { hasAggregate, hasSubqueryOrWindow, isAggregateCall } from '../syntax/aggregates.js';
import { inlined, namesIn } from '../syntax/lineage.js';
import { conjunction, conjunctsOf, nodeAs, rewrite } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';
import { hasEffect } from './effect.js';
import { equivalentTo } from './equivalence.js';
import { finding, type SqlFinding } from './finding.js';
import { type FormulaParts, joinIn } from './formula-parts.js';
import type { Inspection } from './inspection.js';
import { equalitiesIn } from './joins.js';
import { normalForm, withoutExtras } from './normal-form.js';
import { type ExpressionUse, isCondition, isOnKeptSide } from './uses.js';

/** An expression of the query in normal form, with every place that has it. */
type Spelling = { expression: Node; key: string; names: string[]; uses: ExpressionUse[] };

const MAX_CANDIDATES = 12;

/** Checks that formulas are used: as they are written, or else in a spelling that computes the same. */
export class FormulaChecker {
  private readonly spellings: Spelling[];

  constructor(private readonly inspection: Inspection) {
    const { query, uses, catalog } = inspection;
    const isRowId = (node: Node, isDistinct: boolean): boolean => {
      const { table, column } = ('ColumnRef' in node && catalog.column(namesIn(node).join())) || {};
      const isKey = table?.keys.some(({ kind, columns }) => kind !== 'foreign' && columns.join() === column?.quoted);
      return column?.nullable === false && (!isDistinct || isKey === true);
    };
    const all = uses.flatMap((use) => {
      if ('String' in use.node || 'A_Const' in use.node || 'List' in use.node || isOnKeptSide(use, query)) return [];
      const whole = inlined(query, use.node);
      return [whole, withoutExtras(whole, isRowId)]
        .map(normalForm)
        .map((expression) => ({ use, expression, key: fingerprint(expression) }));
    });
    this.spellings = groupBy(all, ({ key }) => key).map((same) => {
      const [{ expression, key }] = same;
      return { expression, key, names: namesIn(expression), uses: [...new Set(same.map(({ use }) => use))] };
    });
  }

  async check({ concept, sql }: { concept: string; sql: string }, { readings }: FormulaParts): Promise<SqlFinding[]> {
    const matches = (await this.firstMatch(readings, false)) ?? (await this.firstMatch(readings, true));
    if (!matches)
      return [
        finding(
          'missing_formula',
          `The formula for ${concept} is not used.`,
          `Compute it as ${sql}, in a part of the query that the result reads.`,
        ),
      ];
    for (const uses of matches)
      if (!(await hasEffect(this.inspection, uses)))
        return [finding('no_effect', `The formula for ${concept} has no effect.`, 'The rows are the same without it.')];
    return [];
  }

  /** The uses of each part, in the first reading of which every part is used. */
  private async firstMatch(readings: Node[][], mayRun: boolean): Promise<ExpressionUse[][] | undefined> {
    for (const parts of readings) {
      const matches: ExpressionUse[][] = [];
      for (const part of parts) matches.push(...(await this.match(part, mayRun)));
      if (matches.every((uses) => uses.length > 0)) return matches;
    }
    return undefined;
  }

  /** A formula's conditions may stand together, or each in a clause of its own. */
  private async match(part: Node, mayRun: boolean): Promise<ExpressionUse[][]> {
    const conjuncts = conjunctsOf(part);
    const whole = await this.usesOf(normalForm(part), mayRun);
    if (whole.length > 0 || conjuncts.length === 1) return [whole];
    const matches: ExpressionUse[][] = [];
    for (const conjunct of conjuncts) matches.push(await this.usesOf(normalForm(conjunct), mayRun));
    return matches;
  }

  private async usesOf(formula: Node, mayRun: boolean): Promise<ExpressionUse[]> {
    const key = fingerprint(formula);
    const isReversed = ({ role, isNegated, isIndirect }: ExpressionUse): boolean =>
      role === 'filter' && isNegated && !isIndirect;
    // A condition that only sorts the rows leaves in those that it was meant to remove.
    const onlySorts = ({ node, block, role }: ExpressionUse): boolean =>
      role === 'value' &&
      isCondition(formula) &&
      block.sortKeys.includes(node) &&
      !block.outputs.some(({ expressions }) => expressions.includes(node));
    const same = this.spellings.find((one) => one.key === key)?.uses.filter((use) => !onlySorts(use)) ?? [];
    const join = joinIn(formula);
    for (const { pairs, use } of join ? equalitiesIn(this.inspection.query, this.inspection.uses) : [])
      if (pairs.some((pair) => pair.toSorted().join() === join?.join())) same.push(use);
    if (same.length > 0 || !mayRun) return same;

    const names = namesIn(formula);
    const columns = names.flatMap((name) => this.inspection.catalog.column(name) ?? []);
    const candidates = this.candidatesFor(names).filter(
      ({ expression }) => hasAggregate(expression) || !hasAggregate(formula),
    );
    for (const group of groupBy(candidates, ({ expression }) => String(hasAggregate(expression)))) {
      const tried = group.slice(0, MAX_CANDIDATES);
      const equal = await equivalentTo(
        this.inspection,
        formula,
        tried.map(({ expression }) => expression),
        columns,
      );
      const uses = tried
        .flatMap(({ expression, uses: own }) => (equal.includes(expression) ? own : []))
        .filter((use) => !isReversed(use) && !onlySorts(use));
      if (uses.length > 0) return uses;
    }
    return [];
  }

  /** The expressions on exactly these columns, also with the filters on them joined, or moved into an aggregate. */
  private candidatesFor(names: string[]): Pick<Spelling, 'expression' | 'uses'>[] {
    const within = this.spellings.filter(
      ({ expression, names: own }) =>
        own.length > 0 && own.every((name) => names.includes(name)) && !hasSubqueryOrWindow(expression),
    );
    const isWholeFilter = ({ node, condition }: ExpressionUse): boolean =>
      condition?.node === node && condition.clause !== 'having';
    const filters = within.filter(({ uses, expression }) => uses.some(isWholeFilter) && !hasAggregate(expression));
    const allFilters = conjunction(filters.map(({ expression }) => expression));
    const filtered = (node: Node): Node | undefined => {
      const call = isAggregateCall(node) ? nodeAs(node, 'FuncCall') : undefined;
      return call && { FuncCall: { ...call, agg_filter: conjunction([allFilters, ...conjunctsOf(call.agg_filter)]) } };
    };
    const aggregates = filters.length > 0 ? this.spellings.filter(({ expression }) => hasAggregate(expression)) : [];
    return [
      ...within,
      ...(filters.length > 1 ? [{ expression: allFilters, uses: filters.flatMap(({ uses }) => uses) }] : []),
      ...aggregates.map(({ expression, uses }) => ({ expression: rewrite(expression, filtered), uses })),
    ].filter(({ expression }) => namesIn(expression).join() === names.join());
  }
}
