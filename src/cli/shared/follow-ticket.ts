import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasPendingEffects } from '../../runtime/tracker/outbox.js';
import { type Output, styled } from '../output.js';

/**
 * Keeps a run and its issue in sync while the run is supervised. After the first poll it resolves to a function that
 * stops the polling. With `drain`, that function first waits until every pending post has reached the issue.
 */
export async function followTicket(
  runtime: Runtime,
  id: string,
  seconds: number,
  signal: AbortSignal,
  out: Output,
): Promise<(drain: boolean) => Promise<void>> {
  const handle = runtime.handle(id);
  if (!(await handle.read()).state.ticket) return async () => {};
  let lastError: string | undefined;
  const poll = async (): Promise<void> => {
    // While an agent works, no comment is awaited, and the supervisor does the audit.
    const run = await handle.read();
    if (run.state.status === 'working' && !hasPendingEffects(run)) return;
    const { unread } = await runtime.poll(id).catch((error) => ({ unread: messageOf(error) }));
    if (unread && unread !== lastError) out.warn([[styled('yellow', 'The comments could not be read: '), unread]]);
    lastError = unread;
  };
  const pause = (until: AbortSignal): Promise<boolean> =>
    sleep(seconds * 1000, true, { signal: until }).catch(() => false);
  const stop = new AbortController();
  await poll();
  const following = (async () => {
    while (await pause(stop.signal)) await poll();
  })().catch(() => {});
  return async (drain) => {
    stop.abort();
    await following;
    while (drain && hasPendingEffects(await handle.read()) && (await pause(signal))) await poll();
  };
}
