import { setTimeout as sleep } from 'node:timers/promises';

/** Does `work` at once, and again after each pause, until `signal` is aborted. An error ends only one round. */
export async function repeat(
  seconds: number,
  signal: AbortSignal,
  onError: (error: unknown) => void,
  work: () => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    await work().catch(onError);
    await sleep(seconds * 1000, undefined, { signal }).catch(() => {});
  }
}
