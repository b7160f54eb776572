import type { Table } from '../schema/table.js';
import {
  addScore,
  bestByGroup,
  bestScore,
  favourBest,
  mapScores,
  relativeScores,
  type Scores,
  sumScores,
} from '../text/scores.js';
import type { JoinGraph } from './join-graph.js';

/** A match counts for the tables within this many joins of it, and keeps this share of its score at each. */
const MAX_JOINS = 3;
const DECAY = 0.7;
/** What a table gains from its best neighbour, from its second best, and from being near the matches. */
const GAIN = { first: 0.2, second: 0.15, context: 0.1 };

/**
 * Scores tables for a question. Each of `terms` has the tables that match one of its words or values. A query's tables
 * are joined to each other, so a match counts for more if the table's schema and its neighbours match the other terms.
 */
export function scoreTables(terms: Scores<Table>[], graph: JoinGraph): Scores<Table> {
  const schemas = relativeScores(sumScores(terms.map((scores) => bestByGroup(scores, ({ schema }) => schema))));
  const nearby = relativeScores(sumScores(terms.map((scores) => graph.spread(scores, MAX_JOINS, DECAY))));
  const context = mapScores(nearby, (score, { schema }) => score ** 1.5 * (schemas.get(schema) ?? 0) ** 2);
  const own = sumScores(
    terms.map((scores) => favourBest(mapScores(scores, (score, table) => score * (context.get(table) ?? 0)))),
  );
  const scores = withNeighbours(own, graph);
  const best = bestScore(own);
  for (const [table, share] of context) addScore(scores, table, GAIN.context * best * share);
  return scores;
}

/** A table gains from its two best neighbours, so a join table is found even if the question never names it. */
function withNeighbours(own: Scores<Table>, graph: JoinGraph): Scores<Table> {
  const gains = new Map<Table, [first: number, second: number]>();
  for (const [table, score] of own) {
    for (const [other, confidence] of graph.neighbours(table)) {
      const [gain, [first, second]] = [score * confidence, gains.get(other) ?? [0, 0]];
      if (gain > second) gains.set(other, gain > first ? [gain, first] : [first, gain]);
    }
  }
  const scores = new Map(own);
  for (const [table, [first, second]] of gains) addScore(scores, table, GAIN.first * first + GAIN.second * second);
  return scores;
}
