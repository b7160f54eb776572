import { setImmediate } from 'node:timers/promises';
import type { Context } from 'hono';
import { streamSSE } from 'hono/streaming';
import { messageOf, toUserError } from '../../base/errors.js';
import { serialQueue } from '../../base/serial-queue.js';
import type { Feed } from './feed.js';
import type { InboxState, RunProgress } from './feeds.js';

type Send = (event: string, json: string, id?: string) => Promise<void>;

const KEEP_ALIVE_MS = 15_000;

const inOrder = serialQueue();
/** Streams write one at a time, so that a request never waits for hundreds of them. */
const nextTurn = (): Promise<void> => inOrder(() => setImmediate());

/** A stream of server-sent events that calls `update` at once, and with each new value of a feed. */
function streamFeed<T>(context: Context, feed: Feed<T>, update: (value: T, send: Send) => Promise<void>): Response {
  return streamSSE(context, async (stream) => {
    const send: Send = (event, data, id) => stream.writeSSE({ event, id, data });
    const closed = new AbortController();
    stream.onAbort(() => closed.abort());
    const timer = setInterval(() => void send('alive', '{}'), KEEP_ALIVE_MS).unref();
    try {
      await stream.write('retry: 1000\n\n');
      for await (const value of feed.values(closed.signal)) {
        await nextTurn();
        await update(value, send);
      }
    } catch (error) {
      await send('fault', JSON.stringify({ message: messageOf(toUserError(error)) }));
    } finally {
      clearInterval(timer);
    }
  });
}

/** Streams the whole inbox whenever it differs from the client's. The event id is its tag. */
export function inboxStream(context: Context, feed: Feed<InboxState>): Response {
  let known = context.req.header('last-event-id');
  return streamFeed(context, feed, async ({ tag, json }, send) => {
    if (tag !== known) await send('inbox', json, tag);
    known = tag;
  });
}

/** Streams each entry after `since`, with its `seq` as the event id, and the agents' activity whenever it changes. */
export function runStream(context: Context, feed: Feed<RunProgress>, since: number): Response {
  let [sentSeq, sentActivity] = [since, ''];
  return streamFeed(context, feed, async ({ entries, activity }, send) => {
    for (const entry of entries.filter(({ seq }) => seq > sentSeq)) {
      sentSeq = entry.seq;
      await send('entry', JSON.stringify(entry), String(sentSeq));
    }
    if (activity.tag !== sentActivity && activity.value.events.length > 0) await send('activity', activity.json);
    sentActivity = activity.tag;
  });
}
