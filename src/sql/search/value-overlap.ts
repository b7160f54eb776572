import { sizeOf } from '../text/lexicon.js';
import { stringAt } from '../text/packed.js';
import type { ColumnTraits } from './column-traits.js';
import type { ValueIndex } from './value-index.js';

/** Two columns, of which the second holds most of the first's indexed values. */
export type Inclusion = [column: ColumnTraits, within: ColumnTraits];

/** A value that more columns than this hold, such as "yes", says nothing of how they join. */
const MAX_HOLDERS = 20;
const MIN_VALUES = 3;
const MIN_SHARE = 0.8;

/** The columns whose values are mostly in a unique column. Numbers are left out, since unrelated ids overlap. */
export function findInclusions(index: ValueIndex, columns: Map<string, ColumnTraits>): Inclusion[] {
  const traits = index.columns.map((id) => columns.get(id));
  const { starts, items } = index.cellsOfKey;
  const shared = new Map<number, number>();
  for (let key = 0; key < sizeOf(index.keys); key++) {
    const [from, to] = [starts[key] as number, starts[key + 1] as number];
    if (to - from < 2 || to - from > MAX_HOLDERS || !/\p{L}/u.test(stringAt(index.keys.texts, key))) continue;
    const holders = new Set(Array.from(items.subarray(from, to), (cell) => index.columnOf[cell] as number));
    for (const within of holders) {
      for (const column of traits[within]?.isUnique ? holders : []) {
        const pair = column * traits.length + within;
        if (column !== within) shared.set(pair, (shared.get(pair) ?? 0) + 1);
      }
    }
  }
  return [...shared].flatMap(([pair, count]): Inclusion[] => {
    const at = Math.floor(pair / traits.length);
    const [column, within] = [traits[at], traits[pair % traits.length]];
    const size = (index.firstCells[at + 1] as number) - (index.firstCells[at] as number);
    return column && within && count >= MIN_VALUES && count >= MIN_SHARE * size ? [[column, within]] : [];
  });
}
