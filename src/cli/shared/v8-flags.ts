import { setFlagsFromString } from 'node:v8';

/**
 * Call this before a command explores a workflow's states. With its defaults, V8 spends more on optimizing the
 * explorer than that saves in a search of a few seconds, and grows its heap too slowly. The library leaves its host's
 * settings alone.
 */
export function tuneForSearch(): void {
  setFlagsFromString('--no-turbo-inlining');
  setFlagsFromString('--semi-space-growth-factor=16');
  // Later versions have no such flag, and already wait longer before they optimize a function.
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=1000000');
}
