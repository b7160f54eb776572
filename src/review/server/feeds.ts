import { sha256 } from '../../base/hash.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type AgentActivity, activityOf } from './activity.js';
import { Feed } from './feed.js';
import { inbox } from './inbox.js';
import { type InboxRun, waitsForPerson } from './inbox-run.js';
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

function tagged<T>(value: T): Tagged<T> {
  const json = JSON.stringify(value);
  return { tag: sha256(json).slice(0, 16), value, json };
}

/** The feeds of one server, which all its streams and pages share. */
export class Feeds {
  readonly inbox: Feed<Tagged<InboxRun[]> & { waiting: number }>;
  private readonly runs = new Map<string, Feed<RunProgress>>();

  constructor(private readonly runtime: Runtime) {
    const compute = async (): Promise<Tagged<InboxRun[]> & { waiting: number }> => {
      const runs = await inbox(runtime);
      return { ...tagged(runs), waiting: runs.filter(waitsForPerson).length };
    };
    this.inbox = new Feed(runtime, compute, INBOX_MS);
  }

  run(id: string): Feed<RunProgress> {
    const feed = this.runs.get(id) ?? this.newRunFeed(id);
    this.runs.set(id, feed);
    return feed;
  }

  close(): void {
    for (const feed of [this.inbox, ...this.runs.values()]) feed.close();
  }

  private newRunFeed(id: string): Feed<RunProgress> {
    const [handle, timeline] = [this.runtime.handle(id), new Timeline()];
    return new Feed(handle, async () => {
      for (const entry of await handle.entriesSince(timeline.seq)) timeline.add(entry);
      return { entries: timeline.entries, activity: tagged(await activityOf(handle)) };
    });
  }
}
