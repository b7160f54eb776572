import type { Entry, FileHash } from '../engine/entries.js';

/** What one step caused, and what was seen after it. */
export interface Beat {
  entries: Entry[];
  /** The workflow's labels on the ticket. */
  labels: string[];
  /** The artifacts on disk, hashed as a lock is. Taken only when the run has changed phase. */
  artifacts?: FileHash[];
}

export interface Trace {
  beats: Beat[];
  executionLog: string;
}

export type Stride = string | { skipped: string };

export function walkOf(entries: Entry[]): Stride[] {
  return entries.flatMap((entry): Stride[] => {
    if (entry.event === 'phase.entered') return [entry.phase];
    return entry.event === 'phase.skipped' ? [{ skipped: entry.phase }] : [];
  });
}

export function strideInWords(stride: Stride): string {
  return typeof stride === 'string' ? stride : `(${stride.skipped} skipped)`;
}
