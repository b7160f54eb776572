import type { Table } from '../schema/table.js';
import { addScore, bestScore, favourBest, mapScores, type Scores, sumScores } from '../text/scores.js';
import type { ColumnTraits } from './column-traits.js';
import type { JoinGraph } from './join-graph.js';

const ABOUT_TIME =
  /\b((19|20)\d\d|(hour|day|week|month|quarter|year)s?|today|yesterday|dates?|daily|weekly|monthly|when|latest|earliest|recent(ly)?)\b/i;
const ABOUT_NAMES = /\b(who|whom|whose|which|names?|named|called)\b/i;

/** What each use adds to a column of a likely table, where 1 is a typical match of a word. */
const PRIOR = {
  join: 0.8,
  label: 0.3,
  askedLabel: 0.5,
  first: 0.3,
  key: 0.2,
  category: 0.2,
  measure: 0.1,
  time: 0.8,
  otherTime: 0.3,
};
/** The weight that a match has even in an unlikely table. */
const MIN_WEIGHT = 0.05;

/** What is known of a question when its columns are scored. */
export interface ColumnEvidence {
  question: string;
  /** The likeliest tables, each with its columns and a weight from 0 to 1. */
  tables: Map<Table, { weight: number; columns: ColumnTraits[] }>;
  /** For each word or value of the question, the columns that match it. */
  terms: Scores<ColumnTraits>[];
  /** The score of a typical match. */
  unit: number;
}

/** Scores the columns that a question names, and those that would join, label, filter or date its likeliest tables. */
export function scoreColumns(
  { question, tables, terms, unit }: ColumnEvidence,
  graph: JoinGraph,
): Scores<ColumnTraits> {
  const weightOf = (table: Table): number => tables.get(table)?.weight ?? 0;
  const scores = sumScores(
    terms.map((matches) =>
      favourBest(mapScores(matches, (score, { table }) => score * (MIN_WEIGHT + weightOf(table)))),
    ),
  );
  for (const { weight, columns } of tables.values()) {
    for (const [column, prior] of priorsOf(columns, question)) {
      const joining = bestScore(mapScores(graph.joinedOn(column), (confidence, to) => confidence * weightOf(to)));
      addScore(scores, column, unit * weight * (prior + PRIOR.join * joining));
    }
  }
  return scores;
}

/** How likely a query is to use each column of a table, though the question does not name it. */
function priorsOf(columns: ColumnTraits[], question: string): Scores<ColumnTraits> {
  const priors: Scores<ColumnTraits> = new Map();
  for (const one of columns) {
    const use = one.keyOf
      ? PRIOR.key
      : one.isCategory
        ? PRIOR.category
        : one.column.category === 'N'
          ? PRIOR.measure
          : 0;
    // Any one column of a wide table is less likely.
    priors.set(one, columns.length ** -0.2 + use + (one.position === 0 ? PRIOR.first : 0));
  }
  const label = ABOUT_NAMES.test(question) ? PRIOR.askedLabel : PRIOR.label;
  // The first two count in full, as a person's name often takes two columns.
  for (const [at, column] of labelsOf(columns).entries()) addScore(priors, column, label / Math.sqrt(Math.max(1, at)));
  const times = ABOUT_TIME.test(question) ? columns.filter(({ isTime }) => isTime) : [];
  for (const [at, column] of times.entries()) addScore(priors, column, at === 0 ? PRIOR.time : PRIOR.otherTime);
  return priors;
}

/** The columns that name a table's rows, or else its first text that is not a key. */
function labelsOf(columns: ColumnTraits[]): ColumnTraits[] {
  const labels = columns.filter(({ isLabel }) => isLabel);
  return labels.length > 0
    ? labels
    : columns.filter(({ column, keyOf }) => column.category === 'S' && !keyOf).slice(0, 1);
}
