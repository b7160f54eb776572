/**
 * What it costs to explain a typed text by a true one. A letter that is missing or swapped is the likelier slip, since a
 * wrong or extra one must also happen to be that very letter.
 */
const COST = { missing: 7, swapped: 7, wrong: 10, extra: 10 };

let rows = [0, 1, 2].map(() => new Uint16Array(64));

/** In slips, where a wrong letter is 1. Infinity if it is over `most`. */
export function editDistance(typed: string, truth: string, most: number): number {
  if ((rows[0]?.length ?? 0) <= truth.length) rows = rows.map(() => new Uint16Array(truth.length + 1));
  let [older, old, row] = rows as [Uint16Array, Uint16Array, Uint16Array];
  for (let j = 0; j <= truth.length; j++) old[j] = j * COST.missing;
  for (let i = 1; i <= typed.length; i++) {
    const [letter, before] = [typed.charCodeAt(i - 1), typed.charCodeAt(i - 2)];
    let cost = i * COST.extra;
    let least = cost;
    row[0] = cost;
    for (let j = 1; j <= truth.length; j++) {
      const other = truth.charCodeAt(j - 1);
      cost = Math.min(
        cost + COST.missing,
        (old[j] as number) + COST.extra,
        (old[j - 1] as number) + (letter === other ? 0 : COST.wrong),
      );
      if (other === before && letter === truth.charCodeAt(j - 2))
        cost = Math.min(cost, (older[j - 2] as number) + COST.swapped);
      row[j] = cost;
      if (cost < least) least = cost;
    }
    if (least > most * COST.wrong + COST.swapped) return Number.POSITIVE_INFINITY;
    const spare = older;
    older = old;
    old = row;
    row = spare;
  }
  const total = (old[truth.length] as number) / COST.wrong;
  return total <= most ? total : Number.POSITIVE_INFINITY;
}
