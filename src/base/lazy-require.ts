import { createRequire } from 'node:module';

/** A package that synchronous code may need, loaded on first use so that commands which never do start sooner. */
export function lazyRequire<T>(name: string): () => T {
  let loaded: T | undefined;
  return () => {
    loaded ??= createRequire(import.meta.url)(name) as T;
    return loaded;
  };
}
