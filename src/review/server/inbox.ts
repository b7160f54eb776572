import { brokenLocks } from '../../engine/rules/locks.js';
import { openViolations } from '../../engine/rules/violations.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { RunListing, Runtime } from '../../runtime/runtime.js';
import { type InboxRun, waitsForPerson } from './inbox-run.js';

const RANKS: Partial<Record<RunListing['status'], number>> = { damaged: 1, newer: 1, working: 2 };

/** The project's runs. Those that wait for a person come first, and each group starts with its most recent. */
export async function inbox(runtime: Runtime): Promise<InboxRun[]> {
  const rank = (run: InboxRun): number => (waitsForPerson(run) ? 0 : (RANKS[run.status] ?? 3));
  const timeOf = (run: InboxRun): string => ('at' in run ? run.at : '');
  const runs = (await runtime.list()).map((run): InboxRun => {
    if (!('task' in run)) return run;
    const isStuck = run.status === 'working' && needsReviewer(runtime.handle(run.id));
    return { ...run, task: run.task.slice(0, 300), needs_reviewer: isStuck || undefined };
  });
  return runs.sort((a, b) => rank(a) - rank(b) || (timeOf(a) < timeOf(b) ? 1 : timeOf(a) > timeOf(b) ? -1 : 0));
}

/** Files are looked at only if the ledger shows trouble, since an inbox may have thousands of runs. */
function needsReviewer(handle: RunHandle): boolean {
  const run = handle.latest;
  if (run.state.violations.size === 0 && run.state.blocked.length === 0) return false;
  try {
    const context = { ...run, facts: handle.facts(run) };
    return openViolations(context).length + brokenLocks(context).length > 0;
  } catch {
    // One run whose files cannot be read must hide no other. Its own page gives the error.
    return true;
  }
}
