import { brokenLocks } from '../../engine/rules/locks.js';
import { openViolations } from '../../engine/rules/violations.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { RunListing, Runtime } from '../../runtime/runtime.js';
import { type InboxRun, waitsForPerson } from './inbox-run.js';

/** The files of this many of the latest working runs are looked at. Those of the others only if their ledgers show trouble. */
const ALWAYS_CHECKED = 50;
const RANKS: Partial<Record<RunListing['status'], number>> = { damaged: 1, newer: 1, working: 2 };

/** The project's runs. Those that wait for a person come first, and each group starts with its most recent. */
export async function inbox(runtime: Runtime): Promise<InboxRun[]> {
  const rank = (run: InboxRun): number => (waitsForPerson(run) ? 0 : (RANKS[run.status] ?? 3));
  const timeOf = (run: InboxRun): string => ('at' in run ? run.at : '');
  const runs: InboxRun[] = (await runtime.list()).sort((a, b) =>
    timeOf(a) < timeOf(b) ? 1 : timeOf(a) > timeOf(b) ? -1 : 0,
  );
  let working = 0;
  for (const run of runs) {
    if ('task' in run) run.task = run.task.slice(0, 300);
    if (run.status !== 'working') continue;
    const handle = runtime.handle(run.id);
    if (isBlocked(handle, ++working <= ALWAYS_CHECKED)) run.needs_reviewer = 'blocked';
    else if (!run.parent && (await handle.lastStop()) && !(await handle.supervisor())) run.needs_reviewer = 'stopped';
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
