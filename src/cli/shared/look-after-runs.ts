import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, toUserError } from '../../base/errors.js';
import { maskerFor } from '../../base/text/secrets.js';
import type { Runtime } from '../../runtime/runtime.js';
import { repeat } from '../../workers/repeat.js';
import { dropUnusedCopies, followedRuns } from '../../workers/upkeep.js';
import { TicketFollower } from './follow-ticket.js';
import { freshRuntime } from './open-run.js';
import type { ServiceLog } from './service-log.js';

const SWEEP_SECONDS = 3600;

interface UpkeepOptions {
  /** The pause between two rounds over the runs that wait. Without it, they are left to another process. */
  pollSeconds?: number;
  signal: AbortSignal;
  log: ServiceLog;
}

/** Until the signal: reads GitHub for the runs that wait, sends what their outboxes hold, and removes unused copies. */
export async function lookAfterRuns(runtime: Runtime, { pollSeconds, signal, log }: UpkeepOptions): Promise<void> {
  const warn = (error: unknown): void => log.warn(maskerFor(process.env)(messageOf(toUserError(error))));
  const follow = async (id: string): Promise<void> => {
    const own = freshRuntime(runtime);
    const handle = own.handle(id);
    const run = await handle.read();
    const follower = new TicketFollower(own, id, 0, signal, {
      print: () => {},
      warn: (text) => log.warn(`${id}: GitHub: ${text}`),
    });
    log.entries(id, await (run.state.ticket ? follower.poll() : handle.deliver(run)));
  };
  const round = async (): Promise<void> => {
    for await (const id of followedRuns(runtime.shared ? freshRuntime(runtime) : runtime)) {
      await follow(id).catch(warn);
      // However many runs wait, this costs the same for each second.
      await sleep(Math.min(1, pollSeconds ?? 1) * 1000, undefined, { signal }).catch(() => {});
      if (signal.aborted) return;
    }
  };
  await Promise.all([
    repeat(SWEEP_SECONDS, signal, warn, () => dropUnusedCopies(freshRuntime(runtime))),
    pollSeconds && repeat(pollSeconds, signal, warn, round),
  ]);
}
