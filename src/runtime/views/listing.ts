// The list of a project's runs.
import { RunthroughError, toUserError } from '../../base/errors.js';
import { tryParseJson } from '../../base/json.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { Approvals } from '../../engine/rules/approvals.js';
import type { IndexedRun } from '../../store/postgres/run-index.js';
import { type RunRow, rowOf } from '../../store/run-row.js';
import { stopIn } from '../facts/last-stop.js';
import type { RunHandle } from '../run-handle.js';
import { usageOf } from './run-usage.js';
import type { RunSummary } from './summary.js';

/** A run in a list. One that cannot be read has only its error. */
export type RunListing =
  | (Pick<RunSummary, 'id' | 'status' | 'phase' | 'workflow' | 'task' | 'stopped' | 'usage' | 'parent' | 'queued'> & {
      at: string;
      approvals?: Approvals;
      /** It has work, and waits for a worker. */
      in_queue?: true;
    })
  | { id: string; status: 'damaged' | 'newer'; error: string };

function listingOf(
  row: RunRow,
  { stopped, usage }: Pick<RunSummary, 'stopped' | 'usage'>,
  isSupervised: boolean,
): RunListing {
  const { id, status, phase, workflow, task, at, parent, queued, approvals } = row;
  const in_queue = (queued && status === 'working' && !stopped && !row.waitsForChildren && !isSupervised) || undefined;
  return { id, status, phase, workflow, task, at, stopped, usage, parent, queued, in_queue, approvals };
}

/** A run's listing, from its ledger. One that is damaged, or of a newer release, is listed as that. */
export async function listingFromLedger(handle: RunHandle): Promise<RunListing> {
  try {
    const run = await handle.read();
    const [stopped, usage] = await Promise.all([handle.lastStop(), usageOf(handle, run.state)]);
    return listingOf(rowOf(run), { stopped, usage }, run.state.queuedAt !== undefined && !!(await handle.supervisor()));
  } catch (cause) {
    const error = toUserError(cause);
    if (!(error instanceof RunthroughError)) throw error;
    return { id: handle.storage.id, status: error.code === 'newer' ? 'newer' : 'damaged', error: error.message };
  }
}

/** A run's listing, from what a shared store keeps for that. */
export async function listingFromIndex({ row, stop, usage: texts, isSupervised }: IndexedRun): Promise<RunListing> {
  const usage = (row.hasChildren ? texts : texts.slice(0, 1))
    .map((text) => (tryParseJson(text ?? '') as Usage | undefined) ?? NO_USAGE)
    .reduce(addUsage, NO_USAGE);
  const stopped = row.status === 'working' ? await stopIn(stop, row, async () => isSupervised) : undefined;
  return listingOf(row, { stopped, usage: usage.turns > 0 ? usage : undefined }, isSupervised);
}
