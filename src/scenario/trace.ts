import type { Entry, FileHash } from '../engine/entries.js';
import type { StepExpectation } from './scenario.js';

/** What one step caused, and what was seen after it. */
export interface TraceStep {
  entries: Entry[];
  /** The workflow's labels on the ticket. */
  labels: string[];
  /** The artifacts on disk, hashed as a lock is. Taken only when the run has changed phase. */
  artifacts?: FileHash[];
}

export interface Trace {
  steps: TraceStep[];
  executionLog: string;
}

export type PhaseVisit = string | { skipped: string };

export function walkOf(entries: Entry[]): PhaseVisit[] {
  return entries.flatMap((entry): PhaseVisit[] => {
    if (entry.event === 'phase.entered') return [entry.phase];
    return entry.event === 'phase.skipped' ? [{ skipped: entry.phase }] : [];
  });
}

export function describeVisit(stride: PhaseVisit): string {
  return typeof stride === 'string' ? stride : `(${stride.skipped} skipped)`;
}

/** What tells an entry from others of its event, and is the same each time that a run is played. */
export function matcherOf(entry: Entry): NonNullable<StepExpectation['events']>[number] {
  const keys = [
    'phase',
    'via',
    'auto',
    'attempt',
    'type',
    'hook',
    ...(entry.event === 'comment.ignored' ? ['reason'] : []),
  ];
  const fields = keys.flatMap((key) => (Reflect.get(entry, key) === undefined ? [] : [[key, Reflect.get(entry, key)]]));
  return fields.length === 0 ? entry.event : { event: entry.event, ...Object.fromEntries(fields) };
}

/** Whether an entry is of the run itself, and not of what the tracker was told. */
export function isRunEvent({ event }: Pick<Entry, 'event'>): boolean {
  return !event.startsWith('hook.');
}
