import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { messageOf, toUserError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import type { Runtime } from '../../runtime/runtime.js';
import { activityOf, activityStamp } from './activity.js';
import { inbox } from './inbox.js';
import { momentOf } from './run-view.js';

type Send = (event: string, data: unknown, id?: string) => Promise<void>;

const POLL_MS = 200;
const QUIET_MS = 15_000;

/** Other processes write the ledgers, so a stream looks at them again and again, for at most a tenth of its time. */
function polling(context: Context, look: (send: Send) => Promise<void>): Response {
  return streamSSE(context, async (stream) => {
    let spoke = performance.now();
    const send: Send = (event, data, id) => {
      spoke = performance.now();
      return stream.writeSSE({ event, id, data: JSON.stringify(data) });
    };
    await stream.write('retry: 1000\n\n');
    try {
      while (!stream.aborted) {
        const began = performance.now();
        await look(send);
        if (began - spoke > QUIET_MS) await send('alive', {});
        await sleep(Math.min(5000, Math.max(POLL_MS, 9 * (performance.now() - began))), undefined, { ref: false });
      }
    } catch (error) {
      await send('fault', { message: messageOf(toUserError(error)) });
    }
  });
}

/** The whole inbox, whenever it differs from the one that the client has. Its id is its hash. */
export function inboxStream(context: Context, runtime: Runtime): Response {
  let known = context.req.header('last-event-id');
  return polling(context, async (send) => {
    const runs = await inbox(runtime);
    const id = sha256(JSON.stringify(runs)).slice(0, 16);
    if (id !== known) await send('inbox', runs, id);
    known = id;
  });
}

/** Each entry after `since`, whose id is its `seq`, and the agent's activity whenever that has grown. */
export function runStream(context: Context, runtime: Runtime, id: string, since: number): Response {
  const { cache } = runtime.handle(id);
  let [told, stamp] = [since, ''];
  return polling(context, async (send) => {
    const hasNews = (await cache.read()).state.seq > told;
    for (const entry of hasNews ? await cache.since(told) : []) {
      told = entry.seq;
      await send('entry', momentOf(entry), String(told));
    }
    const before = stamp;
    stamp = activityStamp(cache.folder);
    if (stamp !== before) await send('activity', activityOf(cache.folder));
  });
}
