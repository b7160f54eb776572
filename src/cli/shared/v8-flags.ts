import { setFlagsFromString } from 'node:v8';

/**
 * Call this before a command explores a workflow's states. With its defaults, V8 spends more on optimizing the
 * explorer than that saves in a search of a few seconds, and grows its heap too slowly. The library leaves its host's
 * settings alone.
 */
export function tuneForSearch(): void {
  // V8 complains of a flag that it lacks, so each is set only where it was measured: Node 20 has V8 11, and Node 24 has 13.
  const version = Number.parseInt(process.versions.v8, 10);
  if (version > 13) return;
  setFlagsFromString('--no-turbo-inlining');
  setFlagsFromString('--semi-space-growth-factor=16');
  if (version === 11) setFlagsFromString('--interrupt-budget=1000000');
}
