import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasPendingEffects } from '../../runtime/tracker/outbox.js';
import { type Output, styled } from '../output.js';

/**
 * Keeps a run and its issue in step while the run is supervised. Resolves, after a first look, to the way to stop: with
 * `isPatient`, that waits until the issue has all that it is owed.
 */
export async function followTicket(
  runtime: Runtime,
  id: string,
  seconds: number,
  signal: AbortSignal,
  out: Output,
): Promise<(isPatient: boolean) => Promise<void>> {
  const handle = runtime.handle(id);
  if (!(await handle.read()).state.ticket) return async () => {};
  let told: string | undefined;
  const look = async (): Promise<void> => {
    // An agent at work waits for no comment, and its supervisor audits it.
    const run = await handle.read();
    if (run.state.status === 'working' && !hasPendingEffects(run)) return;
    const { unread } = await runtime.poll(id).catch((error) => ({ unread: messageOf(error) }));
    if (unread && unread !== told) out.warn([[styled('yellow', 'The comments could not be read: '), unread]]);
    told = unread;
  };
  const pause = (until: AbortSignal): Promise<boolean> =>
    sleep(seconds * 1000, true, { signal: until }).catch(() => false);
  const stop = new AbortController();
  await look();
  const following = (async () => {
    while (await pause(stop.signal)) await look();
  })().catch(() => {});
  return async (isPatient) => {
    stop.abort();
    await following;
    while (isPatient && hasPendingEffects(await handle.read()) && (await pause(signal))) await look();
  };
}
