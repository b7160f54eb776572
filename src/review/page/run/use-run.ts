import { useEffect, useRef, useState } from 'preact/hooks';
import type { Activity } from '../../server/activity.js';
import type { RunPosition, RunView } from '../../server/run-view.js';
import { get, type Link, useStream } from '../shared/api.js';

interface Followed {
  run?: RunView;
  /** Another review has taken the place of the one in `run`. It is shown only when the person asks. */
  newer?: RunView;
  showNewer(): void;
  refresh(): void;
  moments: RunPosition[];
  activity?: Activity;
  fault: string;
  link: Link;
}

const SETTLE_MS = 30;

/** The two latest reviews of each phase that this browser has shown. */
function seenIn(id: string, { phase, review }: RunView): number | undefined {
  const key = `seen ${id} ${phase}`;
  const seen: number[] = JSON.parse(localStorage.getItem(key) ?? '[]');
  const earlier = seen.findLast((one) => one < (review?.id ?? 0));
  if (review) localStorage.setItem(key, JSON.stringify([earlier ?? [], review.id].flat()));
  return earlier;
}

/** A run, kept up to date. */
export function useRun(id: string): Followed {
  const [{ run, newer }, setViews] = useState<{ run?: RunView; newer?: RunView }>({});
  const [moments, setMoments] = useState<RunPosition[]>([]);
  const [activity, setActivity] = useState<Activity>();
  const [fault, setFault] = useState('');
  const pending = useRef({ timer: 0, turn: 0, moments: [] as RunPosition[] }).current;

  async function load(): Promise<void> {
    const turn = ++pending.turn;
    const arrived = pending.moments.splice(0);
    setMoments((known) => [...known, ...arrived]);
    try {
      const usual = await get<RunView>(`runs/${id}`);
      const since = seenIn(id, usual);
      const view =
        since && since !== usual.evidence.changes?.since ? await get<RunView>(`runs/${id}?since=${since}`) : usual;
      if (turn !== pending.turn) return;
      setFault('');
      setViews(({ run: shown }) => {
        const isOvertaken =
          shown?.review && view.review && shown.review.id !== view.review.id && shown.phase === view.phase;
        return isOvertaken ? { run: shown, newer: view } : { run: view };
      });
    } catch (error) {
      setFault((error as Error).message);
    }
  }
  const refresh = (): void => {
    clearTimeout(pending.timer);
    pending.timer = window.setTimeout(load, SETTLE_MS);
  };
  const link = useStream(`runs/${id}/events`, {
    entry(moment: RunPosition) {
      pending.moments.push(moment);
      refresh();
    },
    activity: setActivity,
    fault: ({ message }: { message: string }) => setFault(message),
  });
  useEffect(refresh, [link]);
  return { run, newer, showNewer: () => setViews({ run: newer ?? run }), refresh, moments, activity, fault, link };
}
