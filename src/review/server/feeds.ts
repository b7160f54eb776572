import { sha256 } from '../../base/hash.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type AgentActivity, activityOf } from './activity.js';
import { Feed } from './feed.js';
import { type InboxQuery, inbox } from './inbox.js';
import { type InboxRun, waitsForMe } from './inbox-run.js';
import { Timeline, type TimelineEntry } from './timeline.js';

/** A value with a tag that changes whenever the value does. */
export interface Tagged<T> {
  tag: string;
  value: T;
  json: string;
}

/** What changes in a run while it is on screen. */
export interface RunProgress {
  entries: TimelineEntry[];
  activity: Tagged<AgentActivity>;
}

/** An edited artifact or a stopped agent changes no ledger. */
const INBOX_MS = 4000;
/** A team's ledgers change all the time. */
const REST_MS = 250;

/** One person's inbox, and how many of its runs wait for them. */
export type InboxState = Tagged<InboxRun[]> & { waiting: number };

function tagged<T>(value: T): Tagged<T> {
  const json = JSON.stringify(value);
  return { tag: sha256(json).slice(0, 16), value, json };
}

/** The feeds of one server, which all its streams and pages share. */
export class Feeds {
  private readonly inboxes = new Map<string, Feed<InboxState>>();
  private readonly runs = new Map<string, Feed<RunProgress>>();

  constructor(private readonly runtime: Runtime) {}

  /** A shared store may hold too many runs to send, so the server filters those. */
  get isPaged(): boolean {
    return this.runtime.shared !== undefined;
  }

  inbox(query: InboxQuery): Feed<InboxState> {
    const { runtime, inboxes } = this;
    const key = JSON.stringify(this.isPaged ? query : query.by);
    const compute = async (): Promise<InboxState> => {
      const runs = await inbox(runtime, query);
      return { ...tagged(runs), waiting: runs.filter(waitsForMe).length };
    };
    const feed =
      inboxes.get(key) ??
      new Feed(runtime, compute, {
        everyMs: INBOX_MS,
        restMs: this.isPaged ? REST_MS : 0,
        onIdle: () => inboxes.delete(key),
      });
    inboxes.set(key, feed);
    return feed;
  }

  run(id: string): Feed<RunProgress> {
    const feed = this.runs.get(id) ?? this.newRunFeed(id);
    this.runs.set(id, feed);
    return feed;
  }

  close(): void {
    for (const feed of [...this.inboxes.values(), ...this.runs.values()]) feed.close();
  }

  private newRunFeed(id: string): Feed<RunProgress> {
    const [handle, timeline] = [this.runtime.handle(id), new Timeline()];
    return new Feed(handle, async () => {
      for (const entry of await handle.entriesSince(timeline.seq)) timeline.add(entry);
      return { entries: timeline.entries, activity: tagged(await activityOf(handle)) };
    });
  }
}
