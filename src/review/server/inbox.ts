import type { Person } from '../../engine/commands.js';
import { whyNotApprover } from '../../engine/rules/approvals.js';
import { brokenLocks } from '../../engine/rules/locks.js';
import { openViolations } from '../../engine/rules/violations.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { RunListing } from '../../runtime/views/listing.js';
import { type InboxRun, waitsForPerson } from './inbox-run.js';

/** The files of this many of the latest working runs are looked at. Those of the others only if their ledgers show trouble. */
const ALWAYS_CHECKED = 50;
const RANKS: Partial<Record<RunListing['status'], number>> = { damaged: 1, newer: 1, working: 2 };

/** How many runs of each group the page shows at first. */
export const FIRST_PAGE = 100;

/** Whose inbox it is. With a shared store, each group has its `limit` latest runs that pass the filters, and one more. */
export interface InboxQuery {
  by: Person;
  limit: number;
  text: string;
  status: string;
}

/** The project's runs. Those that wait for a person come first, and each group starts with its most recent. */
export async function inbox(runtime: Runtime, { by, limit, text, status }: InboxQuery): Promise<InboxRun[]> {
  const reviewer = (await runtime.isReviewer(by)) ? by.name : undefined;
  const rank = (run: InboxRun): number => (waitsForPerson(run) ? 0 : (RANKS[run.status] ?? 3));
  const timeOf = (run: InboxRun): string => ('at' in run ? run.at : '');
  const runs: InboxRun[] = (await runtime.listLatest({ limit: limit + 1, reviewer, text, status })).sort((a, b) =>
    timeOf(a) < timeOf(b) ? 1 : timeOf(a) > timeOf(b) ? -1 : 0,
  );
  let working = 0;
  for (const run of runs) {
    if ('task' in run) run.task = run.task.slice(0, 300);
    if (run.status === 'working') {
      // A parent that is not queued gives its children's stops as its own.
      const isStopped = run.stopped && !run.stopped.resumes_at && (!run.parent || run.queued);
      if (!runtime.shared && isBlocked(runtime.handle(run.id), ++working <= ALWAYS_CHECKED))
        run.needs_reviewer = 'blocked';
      else if (isStopped && (runtime.shared || !(await runtime.handle(run.id).supervisor())))
        run.needs_reviewer = 'stopped';
    }
    const isBarred = reviewer === undefined || ('approvals' in run && whyNotApprover(run.approvals, reviewer));
    if (isBarred && waitsForPerson(run)) run.for_others = true;
  }
  return runs.sort((a, b) => rank(a) - rank(b));
}

function isBlocked(handle: RunHandle, isRecent: boolean): boolean {
  const run = handle.latest;
  if (!isRecent && run.state.violations.size === 0 && run.state.blocked.length === 0) return false;
  try {
    const context = { ...run, facts: handle.facts(run) };
    return openViolations(context).length + brokenLocks(context).length > 0;
  } catch {
    // One run whose files cannot be read must hide no other. Its own page gives the error.
    return true;
  }
}
