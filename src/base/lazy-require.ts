import { createRequire } from 'node:module';
import type Picomatch from 'picomatch';

/** A package that synchronous code may need, loaded on first use so that commands which never do start sooner. */
export function lazyRequire<T>(name: string): () => T {
  let loaded: T | undefined;
  return () => {
    loaded ??= createRequire(import.meta.url)(name) as T;
    return loaded;
  };
}

/** The glob matcher, loaded on first use. */
export const picomatch = lazyRequire<typeof Picomatch>('picomatch');
