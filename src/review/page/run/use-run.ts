import { useEffect, useRef, useState } from 'preact/hooks';
import type { AgentActivity } from '../../server/activity.js';
import type { RunView, TimelineEntry } from '../../server/run-view.js';
import { type ConnectionState, get, useStream } from '../shared/api.js';

interface LiveRun {
  run?: RunView;
  /** A review that has replaced the one in `run`. It is shown only when the reviewer asks for it. */
  newer?: RunView;
  showNewer(): void;
  refresh(): void;
  entries: TimelineEntry[];
  activity?: AgentActivity;
  error: string;
  connection: ConnectionState;
}

const DEBOUNCE_MS = 30;

/** Records that this browser has shown the open review, and returns the id of the one that it showed before. */
function recordSeen(id: string, { phase, review }: RunView): number | undefined {
  const key = `seen ${id} ${phase}`;
  const seen: number[] = JSON.parse(localStorage.getItem(key) ?? '[]');
  const earlier = seen.findLast((one) => one < (review?.id ?? 0));
  if (review) localStorage.setItem(key, JSON.stringify([earlier ?? [], review.id].flat()));
  return earlier;
}

/** A run, kept up to date from its event stream. */
export function useRun(id: string): LiveRun {
  const [{ run, newer }, setViews] = useState<{ run?: RunView; newer?: RunView }>({});
  const [entries, setEntries] = useState<TimelineEntry[]>([]);
  const [activity, setActivity] = useState<AgentActivity>();
  const [error, setError] = useState('');
  const pending = useRef({ timer: 0, request: 0, entries: [] as TimelineEntry[] }).current;

  async function load(): Promise<void> {
    const request = ++pending.request;
    const arrived = pending.entries.splice(0);
    setEntries((known) => [...known, ...arrived]);
    try {
      const current = await get<RunView>(`runs/${id}`);
      const since = recordSeen(id, current);
      const view =
        since && since !== current.evidence.changes?.since ? await get<RunView>(`runs/${id}?since=${since}`) : current;
      if (request !== pending.request) return;
      setError('');
      setViews(({ run: shown }) => {
        const isSuperseded =
          shown?.review && view.review && shown.review.id !== view.review.id && shown.phase === view.phase;
        return isSuperseded ? { run: shown, newer: view } : { run: view };
      });
    } catch (thrown) {
      setError((thrown as Error).message);
    }
  }
  const refresh = (): void => {
    clearTimeout(pending.timer);
    pending.timer = window.setTimeout(load, DEBOUNCE_MS);
  };
  const connection = useStream(`runs/${id}/events`, {
    entry(entry: TimelineEntry) {
      pending.entries.push(entry);
      refresh();
    },
    activity: setActivity,
    fault: ({ message }: { message: string }) => setError(message),
  });
  useEffect(refresh, [connection]);
  const showNewer = (): void => setViews({ run: newer ?? run });
  return { run, newer, showNewer, refresh, entries, activity, error, connection };
}
