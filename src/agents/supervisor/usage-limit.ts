// What a supervisor does when a model's provider refuses more work for now.

import { setTimeout as sleep } from 'node:timers/promises';
import type { RunHandle } from '../../runtime/run-handle.js';

const TICK_MS = 500;
/** This machine's clock may be ahead of the provider's. */
const MARGIN_MS = 1000;
/** The shortest and the longest wait, where a limit gives no time. */
export const BACKOFF_MS = { first: 5000, longest: 900_000 };

/** A stop at a usage limit. `resets_at` is known only if the program reports it. */
export interface UsageLimitStop {
  reason: 'usage_limit';
  message: string;
  resets_at?: string;
  resumes_at?: string;
}

const localTime = (at: number): string =>
  new Date(at).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'long', hourCycle: 'h23' });

/** Describes the stop. With `resumesAt`, a supervisor is waiting. */
export function usageLimitStop(cause: string, resetsAt?: number, resumesAt?: number): UsageLimitStop {
  const reset = resetsAt === undefined ? '' : `It resets at ${localTime(resetsAt)}. `;
  const next =
    resumesAt === undefined
      ? `${reset}With --wait, "run" sleeps until it can go on.`
      : `The run goes on at ${localTime(resumesAt)}.`;
  const [resets_at, resumes_at] = [resetsAt, resumesAt].map((at) => (at ? new Date(at).toISOString() : undefined));
  return { reason: 'usage_limit', message: `${cause}\n${next}`, resets_at, resumes_at };
}

/** Decides when to try again. The wait doubles while the limit gives no time, or outlasts the time that it gave. */
export class ResetSchedule {
  private failures = 0;
  private turnsSeen = -1;

  /** `turns` counts the model's replies so far. */
  next(turns: number, resetsAt?: number): number {
    this.failures = turns === this.turnsSeen ? this.failures + 1 : 0;
    this.turnsSeen = turns;
    const backoff = Date.now() + Math.min(BACKOFF_MS.first * 2 ** this.failures, BACKOFF_MS.longest);
    return resetsAt === undefined ? backoff : Math.max(resetsAt + MARGIN_MS, this.failures > 0 ? backoff : 0);
  }
}

/** Sleeps until then, or until someone moves the run. It goes by the clock, because timers stop while a laptop sleeps. */
export async function sleepUntil(time: number, handle: RunHandle, signal: AbortSignal): Promise<void> {
  const { movedAt } = handle.latest.state;
  while (Date.now() < time && !signal.aborted && (await handle.read()).state.movedAt === movedAt) await sleep(TICK_MS);
}
