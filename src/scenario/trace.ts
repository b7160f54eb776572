import type { Entry, FileHash } from '../engine/entries.js';
import type { EventMatcher } from './scenario.js';

/** What one step caused, and what was seen after it. */
export interface StepTrace {
  entries: Entry[];
  /** The workflow's labels on the ticket. */
  labels: string[];
  /** The artifacts on disk, hashed as a lock is. Taken only when the run has changed phase. */
  artifacts?: FileHash[];
}

/** What the conformance checker sees of a run. */
export interface RunTrace {
  steps: StepTrace[];
  /** Absent for a child, which has no log and no label of its own. */
  executionLog?: string;
}

/** A phase that a run entered or skipped. */
export type PhaseVisit = string | { skipped: string };

/** The phases that these entries entered or skipped, in order. */
export function walkOf(entries: Entry[]): PhaseVisit[] {
  return entries.flatMap((entry): PhaseVisit[] => {
    if (entry.event === 'phase.entered') return [entry.phase];
    return entry.event === 'phase.skipped' ? [{ skipped: entry.phase }] : [];
  });
}

/** A visit as reports show it. */
export function describeVisit(visit: PhaseVisit): string {
  return typeof visit === 'string' ? visit : `(${visit.skipped} skipped)`;
}

/** A matcher for an entry, from the fields that identify it and are the same each time that a run is played. */
export function matcherOf(entry: Entry): EventMatcher {
  const keys = ['phase', 'via', 'auto', 'attempt', 'round', 'type', 'hook', 'name', 'keep_label', 'keep_drafts'];
  if (entry.event === 'comment.ignored') keys.push('reason');
  const fields = keys.flatMap((key) => (Reflect.get(entry, key) === undefined ? [] : [[key, Reflect.get(entry, key)]]));
  if (entry.event === 'children.started') fields.push(['children', entry.children.map(({ name }) => ({ name }))]);
  return fields.length === 0 ? entry.event : { event: entry.event, ...Object.fromEntries(fields) };
}

/** Whether an entry is about the run itself, and not about a delivery to the tracker or about the queue. */
export function isRunEvent({ event }: Pick<Entry, 'event'>): boolean {
  return !/^hook\.|^(pull_request\.updated|child\.waiting|run\.queued|run\.stopped)$/.test(event);
}
