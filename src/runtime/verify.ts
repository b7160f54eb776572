import type { Run } from '../engine/commands.js';
import { brokenLocks, describeBrokenLock } from '../engine/evidence.js';
import { phaseState } from '../engine/state.js';
import { describeViolation, standingViolations } from '../engine/violations.js';
import { privateDirOf } from '../workflow/privacy.js';
import { EXECUTION_LOG, ownerOf } from '../workflow/workflow.js';
import type { Gathering } from './gathering.js';

/** Among a run's artifacts: its ledger, to travel with its branch. */
export const ATTESTATION = 'attestation.json';

export interface Flaw {
  kind: 'broken_lock' | 'lost_copy' | 'stray' | 'violation' | 'incomplete' | 'changed';
  path: string;
  message: string;
}

/** What is wrong with a run's files. The ledger was checked when it was read. */
export function flawsOf(run: Run, facts: Gathering): Flaw[] {
  const { workflow, state } = run;
  const flaws = brokenLocks({ ...run, facts }).map((broken): Flaw => {
    return { kind: 'broken_lock', path: broken.path, message: describeBrokenLock(broken) };
  });
  for (const { id } of workflow.phases) {
    for (const lock of phaseState(state, id).approval?.locks ?? []) {
      const message = `The stored copy of ${lock.path} is lost, so it cannot be restored. Reopen ${id} to approve it again.`;
      if (!facts.hasCopy(lock)) flaws.push({ kind: 'lost_copy', path: lock.path, message });
    }
  }
  for (const path of facts.look.paths()) {
    const owner = ownerOf(workflow, path)?.id;
    const { approval, skipped } = phaseState(state, owner ?? '');
    if (
      path === EXECUTION_LOG ||
      path === ATTESTATION ||
      approval ||
      (owner !== undefined && owner === state.phase && !skipped)
    )
      continue;
    const why = owner
      ? `it belongs to ${owner}, which ${skipped ? 'was skipped' : 'the run has not reached'}`
      : 'no phase owns it';
    flaws.push({ kind: 'stray', path, message: `${path} is a stray artifact: ${why}. Move it out of the folder.` });
  }
  for (const path of facts.look.misplaced()) {
    const message = `${path} is private, and does not count among the public artifacts. Move it to ${privateDirOf(state.id)}.`;
    flaws.push({ kind: 'stray', path, message });
  }
  for (const violation of standingViolations({ ...run, facts })) {
    flaws.push({ kind: 'violation', path: violation.path, message: describeViolation(violation) });
  }
  return flaws;
}

/** What keeps a checkout from being a complete run's. Only the files that some phase may write are known. */
export async function unfinished({ workflow, state }: Run, facts: Gathering): Promise<Flaw[]> {
  const { status, phase, finalTree } = state;
  if (status !== 'complete')
    return [{ kind: 'incomplete', path: '', message: `The run is ${status}, at ${phase}, and not complete.` }];
  const scope = { phases: workflow.phases, ticks: [] };
  const changed = finalTree === undefined ? [] : await facts.ask(() => facts.changedSince(finalTree, scope));
  return changed.map((path) => ({
    kind: 'changed',
    path,
    message: `${path} is not as it was approved. Put it back, or reopen a phase.`,
  }));
}
