/** The constant of reciprocal rank fusion. It is small, because the top ranks of each list matter most. */
const DAMPING = 10;

/** Scores by item. An item that is absent, or scores 0, was not found. */
export type Scores<T> = Map<T, number>;

/** Reciprocal rank fusion, best first. Items with equal scores in a list share a rank. */
export function fuse<T>(...lists: [scores: Scores<T>, weight: number][]): [T, number][] {
  const fused = new Map<T, number>();
  for (const [scores, weight] of lists) {
    const ranked = [...scores].filter(([, score]) => score > 0).sort((a, b) => b[1] - a[1]);
    let rank = 0;
    for (const [at, [item, score]] of ranked.entries()) {
      if (score !== ranked[at - 1]?.[1]) rank = at + 1;
      fused.set(item, (fused.get(item) ?? 0) + weight / (DAMPING + rank));
    }
  }
  return [...fused].sort((a, b) => b[1] - a[1]);
}

/** Adds to an item's score. */
export function addScore<T>(scores: Scores<T>, item: T, score: number): void {
  scores.set(item, (scores.get(item) ?? 0) + score);
}

/** Each item's total over several lists. */
export function sumScores<T>(lists: Scores<T>[]): Scores<T> {
  const total: Scores<T> = new Map();
  for (const list of lists) for (const [item, score] of list) addScore(total, item, score);
  return total;
}

/** Sets an item's score, unless it already has a higher one. */
export function raiseScore<T>(scores: Scores<T>, item: T, score: number): void {
  if (score > (scores.get(item) ?? 0)) scores.set(item, score);
}

/** The highest score, or 0 if there is none. */
export function bestScore<T>(scores: Scores<T>): number {
  let best = 0;
  for (const score of scores.values()) best = Math.max(best, score);
  return best;
}

/** The same items with new scores. */
export function mapScores<T>(scores: Scores<T>, change: (score: number, item: T) => number): Scores<T> {
  const changed: Scores<T> = new Map();
  for (const [item, score] of scores) changed.set(item, change(score, item));
  return changed;
}

/** Each score as a share of the highest. */
export function relativeScores<T>(scores: Scores<T>): Scores<T> {
  const best = bestScore(scores);
  return mapScores(scores, (score) => (best > 0 ? score / best : 0));
}

/** The best score of each group. */
export function bestByGroup<T, G>(scores: Scores<T>, groupOf: (item: T) => G): Scores<G> {
  const best: Scores<G> = new Map();
  for (const [item, score] of scores) raiseScore(best, groupOf(item), score);
  return best;
}

/** Lowers each score in proportion to the highest, so that a word counts mainly for the item that matches it best. */
export function favourBest<T>(scores: Scores<T>): Scores<T> {
  const best = bestScore(scores);
  return mapScores(scores, (score) => (best > 0 ? (score * score) / best : 0));
}
