import type { Entry } from '../../engine/entries.js';
import { apply } from '../../engine/evolve.js';
import { awaitsPerson, emptyState, isOpen, unfinishedChildren } from '../../engine/state.js';

/** In seconds. `waiting` is for a person. `idle` is time that no agent used, as in the queue or after a stop. */
export type TimeSpent = Record<'working' | 'waiting' | 'idle', number>;

/** From the first to the last event of an agent's session, in milliseconds. */
export interface WorkSpan {
  phase: string;
  from: number;
  to: number;
}

/** No time at all. */
export const NO_TIME: TimeSpent = { working: 0, waiting: 0, idle: 0 };

/** The sum of two times. */
export const addTimes = (a: TimeSpent, b: TimeSpent): TimeSpent => ({
  working: a.working + b.working,
  waiting: a.waiting + b.waiting,
  idle: a.idle + b.idle,
});

/** How a run's time went, up to `now`. A phase with no session, as with a person's own agent, works whenever it does not wait. */
export function timeByPhase(entries: Entry[], spans: WorkSpan[], now: number): Map<string, TimeSpent> {
  const [times, state] = [new Map<string, TimeSpent>(), emptyState()];
  for (const [index, entry] of entries.entries()) {
    apply(state, entry);
    const { phase, status, queuedAt } = state;
    // Children count their own time.
    if (phase === undefined || !isOpen(status) || unfinishedChildren(state).length > 0) continue;
    const next = entries[index + 1];
    const [from, to] = [Date.parse(entry.at), next ? Date.parse(next.at) : now];
    const overlap = (start: number, end: number): number =>
      Math.max(0, Math.min(to, end) - Math.max(from, start)) / 1000;
    const [own, seconds] = [spans.filter((span) => span.phase === phase), overlap(from, to)];
    const inSessions = Math.min(
      seconds,
      own.reduce((sum, span) => sum + overlap(span.from, span.to), 0),
    );
    const working = own.length > 0 || (queuedAt !== undefined && !next) ? inSessions : seconds;
    const spent = awaitsPerson(state)
      ? { ...NO_TIME, waiting: seconds }
      : { working, waiting: 0, idle: seconds - working };
    times.set(phase, addTimes(times.get(phase) ?? NO_TIME, spent));
  }
  return times;
}
