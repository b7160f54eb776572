/** Many lists of numbers in two arrays. List `n` is `items` from `starts[n]` to `starts[n + 1]`. */
export interface PackedLists {
  starts: Uint32Array;
  items: Uint32Array;
}

/** Builds `count` lists. `each` is called twice, to count and then to fill, so that no array has to grow. */
export function packLists(count: number, each: (add: (list: number, item: number) => void) => void): PackedLists {
  const starts = new Uint32Array(count + 1);
  each((list) => {
    starts[list + 1] = (starts[list + 1] as number) + 1;
  });
  for (let list = 0; list < count; list++) starts[list + 1] = (starts[list + 1] as number) + (starts[list] as number);
  const items = new Uint32Array(starts[count] as number);
  const next = starts.slice();
  each((list, item) => {
    const at = next[list] as number;
    items[at] = item;
    next[list] = at + 1;
  });
  return { starts, items };
}

/** One of the lists, without copying. */
export const listOf = ({ starts, items }: PackedLists, list: number): Uint32Array =>
  items.subarray(starts[list], starts[list + 1]);

/** The items of a sorted list that are at least `from` and less than `to`. */
export function between(sorted: Uint32Array, from: number, to: number): Uint32Array {
  const lowerBound = (item: number): number => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] as number) < item) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return sorted.subarray(lowerBound(from), lowerBound(to));
}

/** Many strings joined into one, which takes a fraction of the memory. */
export interface PackedStrings {
  all: string;
  starts: Uint32Array;
}

/** Joins strings, recording where each starts. */
export function packStrings(texts: string[]): PackedStrings {
  const starts = new Uint32Array(texts.length + 1);
  for (let at = 0; at < texts.length; at++) starts[at + 1] = (starts[at] as number) + (texts[at] as string).length;
  return { all: texts.join(''), starts };
}

/** One of the strings, by its index. */
export const stringAt = ({ all, starts }: PackedStrings, at: number): string => all.slice(starts[at], starts[at + 1]);
