// Which reviews this browser has shown, so that a later one can open on what has changed since.
import { useEffect } from 'preact/hooks';
import type { RunView } from '../../server/run-view.js';

const keyOf = ({ id, started, phase }: RunView): string => `seen ${id} ${started} ${phase}`;

/** The last review of this phase that was shown before the open one. */
export function seenBefore(run: RunView): number | undefined {
  const seen: number[] = JSON.parse(localStorage.getItem(keyOf(run)) ?? '[]');
  return seen.findLast((one) => one < (run.review?.id ?? 0));
}

/** Records the open review as seen once it is on screen. It is not, if its files are shown in another version. */
export function useRecordSeen(run: RunView): void {
  const review = run.evidence.drifted ? undefined : run.review?.id;
  useEffect(() => {
    const record = (): void => {
      if (review && !document.hidden)
        localStorage.setItem(keyOf(run), JSON.stringify([seenBefore(run) ?? [], review].flat()));
    };
    record();
    document.addEventListener('visibilitychange', record);
    return () => document.removeEventListener('visibilitychange', record);
  }, [review]);
}
