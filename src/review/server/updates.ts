// The page polls these, because a browser allows only six connections to a server, and a stream in each tab would use them up.
import type { Person } from '../../engine/commands.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { AgentActivity } from './activity.js';
import type { AgentStatus, Agents } from './agents.js';
import type { Feeds } from './feeds.js';
import { FIRST_PAGE, type InboxQuery } from './inbox.js';
import type { InboxRun } from './inbox-run.js';
import type { TimelineEntry } from './timeline.js';

/** The inbox, unless the client has the one with this tag. */
export interface InboxUpdate {
  waiting: number;
  tag: string;
  runs?: InboxRun[];
  canStart: boolean;
  /** Whether the server has applied the filters and the limit. */
  isPaged: boolean;
}

/** A run's new entries, and its agents' activity unless the client has the one with this tag. */
export interface RunUpdate {
  waiting: number;
  entries: TimelineEntry[];
  tag: string;
  activity?: AgentActivity;
  agent: AgentStatus;
}

/** What has changed in the inbox. */
export async function inboxUpdate(
  feeds: Feeds,
  agents: Agents,
  query: InboxQuery,
  known?: string,
): Promise<InboxUpdate> {
  const { waiting, tag, value } = await feeds.inbox(query).current();
  return { waiting, tag, runs: tag === known ? undefined : value, canStart: agents.isEnabled, isPaged: feeds.isPaged };
}

/** What has happened in a run after the entry `since`. */
export async function runUpdate(
  feeds: Feeds,
  agents: Agents,
  handle: RunHandle,
  known: { since: number; tag?: string; by: Person },
): Promise<RunUpdate> {
  const { id } = handle.latest.state;
  const { entries, activity } = await feeds.run(id).current();
  return {
    waiting: (await feeds.inbox({ by: known.by, limit: FIRST_PAGE, text: '', status: '' }).current()).waiting,
    entries: entries.filter(({ seq }) => seq > known.since),
    tag: activity.tag,
    activity: activity.tag === known.tag ? undefined : activity.value,
    agent: await agents.statusOf(id),
  };
}
