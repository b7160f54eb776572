/** The cost of each typo. A missing or swapped letter costs less, being likelier than any one wrong or extra letter. */
const COST = { missing: 7, swapped: 7, wrong: 10, extra: 10 };

/** The last three rows of the matrix, reused between calls. */
let rows = [0, 1, 2].map(() => new Uint16Array(64));

/** The weighted Damerau–Levenshtein distance, where a wrong letter costs 1. Infinity if it is over `max`. */
export function editDistance(typed: string, actual: string, max: number): number {
  if ((rows[0]?.length ?? 0) <= actual.length) rows = rows.map(() => new Uint16Array(actual.length + 1));
  let [older, old, row] = rows as [Uint16Array, Uint16Array, Uint16Array];
  for (let j = 0; j <= actual.length; j++) old[j] = j * COST.missing;
  for (let i = 1; i <= typed.length; i++) {
    const [letter, before] = [typed.charCodeAt(i - 1), typed.charCodeAt(i - 2)];
    let cost = i * COST.extra;
    let least = cost;
    row[0] = cost;
    for (let j = 1; j <= actual.length; j++) {
      const other = actual.charCodeAt(j - 1);
      cost = Math.min(
        cost + COST.missing,
        (old[j] as number) + COST.extra,
        (old[j - 1] as number) + (letter === other ? 0 : COST.wrong),
      );
      if (other === before && letter === actual.charCodeAt(j - 2))
        cost = Math.min(cost, (older[j - 2] as number) + COST.swapped);
      row[j] = cost;
      if (cost < least) least = cost;
    }
    if (least > max * COST.wrong + COST.swapped) return Number.POSITIVE_INFINITY;
    const spare = older;
    older = old;
    old = row;
    row = spare;
  }
  const total = (old[actual.length] as number) / COST.wrong;
  return total <= max ? total : Number.POSITIVE_INFINITY;
}
