import type { RunView } from '../../server/run-view.js';

/** Whether a violation or a broken lock keeps the run's gate from passing. */
export const isBlocked = ({ violations, broken_locks }: RunView): boolean =>
  violations.length + broken_locks.length > 0;
