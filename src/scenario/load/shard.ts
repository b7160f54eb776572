/** The `index`th of `count` parts, counted from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** The items of one shard. They are assigned round-robin, since neighbours tend to take about as long. */
export function inShard<T>(items: T[], { index, count }: Shard = { index: 1, count: 1 }): T[] {
  return items.filter((_, position) => position % count === index - 1);
}
