import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { messageOf, toUserError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { activityOf } from './activity.js';
import { inbox } from './inbox.js';
import { toTimelineEntry } from './run-view.js';

type Send = (event: string, data: unknown, id?: string) => Promise<void>;

const KEEP_ALIVE_MS = 15_000;

/** A stream of server-sent events that calls `update` at once, and after each change to what it follows. */
function streamChanges(context: Context, source: Runtime | RunHandle, update: (send: Send) => Promise<void>): Response {
  return streamSSE(context, async (stream) => {
    const send: Send = (event, data, id) => stream.writeSSE({ event, id, data: JSON.stringify(data) });
    const closed = new AbortController();
    stream.onAbort(() => closed.abort());
    const timer = setInterval(() => void send('alive', {}), KEEP_ALIVE_MS).unref();
    try {
      await stream.write('retry: 1000\n\n');
      for await (const _ of source.changes(closed.signal)) await update(send);
    } catch (error) {
      await send('fault', { message: messageOf(toUserError(error)) });
    } finally {
      clearInterval(timer);
    }
  });
}

/** Streams the whole inbox whenever it differs from the client's. The event id is its hash. */
export function inboxStream(context: Context, runtime: Runtime): Response {
  let known = context.req.header('last-event-id');
  return streamChanges(context, runtime, async (send) => {
    const runs = await inbox(runtime);
    const id = sha256(JSON.stringify(runs)).slice(0, 16);
    if (id !== known) await send('inbox', runs, id);
    known = id;
  });
}

/** Streams each entry after `since`, with its `seq` as the event id, and the agents' activity whenever it changes. */
export function runStream(context: Context, handle: RunHandle, since: number): Response {
  let [sentSeq, sentActivity] = [since, ''];
  return streamChanges(context, handle, async (send) => {
    for (const entry of await handle.entriesSince(sentSeq)) {
      sentSeq = entry.seq;
      await send('entry', toTimelineEntry(entry), String(sentSeq));
    }
    const activity = await activityOf(handle);
    const text = activity.events.length > 0 ? JSON.stringify(activity) : '';
    if (text !== sentActivity) await send('activity', activity);
    sentActivity = text;
  });
}
