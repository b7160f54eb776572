import { useRef, useState } from 'preact/hooks';
import type { AgentActivity } from '../../server/activity.js';
import type { AgentStatus } from '../../server/agents.js';
import type { RunView } from '../../server/run-view.js';
import type { TimelineEntry } from '../../server/timeline.js';
import type { RunUpdate } from '../../server/updates.js';
import { type ConnectionState, get, usePolling } from '../shared/api.js';
import { isBlocked } from './blocked.js';
import { hasOpenChildren } from './children.js';
import { seenBefore } from './seen.js';

interface LiveRun {
  run?: RunView;
  /** A review that has replaced the one in `run`. It is shown only when the reviewer asks for it. */
  newer?: RunView;
  showNewer(): void;
  /** Reads the run again, and resolves to its latest `seq`. With `showsNewer`, a newer review replaces the one on screen. */
  refresh(showsNewer?: boolean): Promise<number>;
  entries: TimelineEntry[];
  activity?: AgentActivity;
  agent: AgentStatus;
  waiting: number;
  error: string;
  connection: ConnectionState;
}

const RECHECK_MS = 3000;
const CHILDREN_MS = 1000;

async function fetchRun(id: string): Promise<RunView> {
  const view = await get<RunView>(`runs/${id}`);
  const since = seenBefore(view);
  return since && since !== view.evidence.changes?.since ? get(`runs/${id}?since=${since}`) : view;
}

/** A run, kept up to date. A poll that finds nothing new renders nothing. */
export function useRun(id: string): LiveRun {
  const [{ run, newer }, setViews] = useState<{ run?: RunView; newer?: RunView }>({});
  const [entries, setEntries] = useState<TimelineEntry[]>([]);
  const [activity, setActivity] = useState<AgentActivity>();
  const [agent, setAgent] = useState<AgentStatus>({ state: 'none', canRun: false });
  const [waiting, setWaiting] = useState(0);
  const known = useRef({ viewSeq: 0, entrySeq: 0, tag: '', readAt: 0 }).current;

  async function refresh(showsNewer = false): Promise<number> {
    known.readAt = Date.now();
    const view = await fetchRun(id);
    if (view.seq < known.viewSeq) return known.viewSeq;
    known.viewSeq = view.seq;
    setViews(({ run: shown }) => {
      const isSuperseded =
        shown?.review && view.review && shown.review.id !== view.review.id && shown.phase === view.phase;
      return isSuperseded && !showsNewer ? { run: shown, newer: view } : { run: view };
    });
    return view.seq;
  }
  const { connection, error } = usePolling(async () => {
    const update = await get<RunUpdate>(`runs/${id}/updates?since=${known.entrySeq}&tag=${known.tag}`);
    known.entrySeq = update.entries.at(-1)?.seq ?? known.entrySeq;
    known.tag = update.tag;
    if (update.entries.length > 0) setEntries((earlier) => [...earlier, ...update.entries]);
    if (update.activity) setActivity(update.activity);
    if (JSON.stringify(update.agent) !== JSON.stringify(agent)) setAgent(update.agent);
    setWaiting(update.waiting);
    // Putting a file back changes no ledger, so a warning about one is checked again from time to time.
    const warnsOfFiles = run && (run.evidence.drifted || isBlocked(run));
    const age = document.hidden ? 0 : Date.now() - known.readAt;
    const isDue = (warnsOfFiles && age > RECHECK_MS) || (run && hasOpenChildren(run) && age > CHILDREN_MS);
    if (known.entrySeq > known.viewSeq || isDue) await refresh();
  });
  const showNewer = (): void => setViews({ run: newer ?? run });
  return { run, newer, showNewer, refresh, entries, activity, agent, waiting, error, connection };
}
