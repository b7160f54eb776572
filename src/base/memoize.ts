/** Caches a function of one argument. */
export function memoize<Key, Value>(
  compute: (key: Key) => Value,
  cache: Pick<Map<Key, Value>, 'get' | 'has'> & { set(key: Key, value: Value): unknown } = new Map(),
): (key: Key) => Value {
  return (key) => {
    if (!cache.has(key)) cache.set(key, compute(key));
    return cache.get(key) as Value;
  };
}

/** As `memoize`, but a value is kept only for as long as its key lives. */
export const memoizeWeakly = <Key extends object, Value>(compute: (key: Key) => Value): ((key: Key) => Value) =>
  memoize(compute, new WeakMap());
