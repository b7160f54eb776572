import { setFlagsFromString } from 'node:v8';

/**
 * Call this before a command explores a workflow's states. With its defaults, V8 spends more on optimizing the
 * explorer than that saves in a search of a few seconds. The library leaves its host's settings alone.
 */
export function optimizeSparingly(): void {
  setFlagsFromString('--no-turbo-inlining');
  // Later versions have no such flag, and already wait longer before they optimize a function.
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=1000000');
}
