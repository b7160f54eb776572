import { textAt } from '../../base/json.js';
import type { Person } from '../../engine/commands.js';
import { whyNotApprover } from '../../engine/rules/approvals.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type Behind, behindOf } from '../../runtime/sync.js';
import type { ReviewEvidence } from '../../runtime/views/review-evidence.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import { describeGate } from '../../workflow/condition.js';

/** A run's status, with all that a person needs in order to answer what it waits for. */
export interface RunView extends RunSummary {
  evidence: ReviewEvidence;
  /** What must hold for the current phase to be left. */
  gate: string[];
  /** Every artifact that exists. */
  files: string[];
  /** The time of its first entry, which tells it from an earlier run with the same id. */
  started: string;
  /** Who reads it. */
  reader: string;
  /** Why the reader cannot approve the open review, if that is so. */
  cannot_approve?: string;
  /** While a review is open: how far the default branch has moved on. */
  behind?: Behind;
  /** For a follow-up question: the run that it follows. */
  follows?: string;
}

/** Reads a run for the page. `since` is the earlier review to compare its artifacts with. */
export async function runView(runtime: Runtime, id: string, by: Person, since?: number): Promise<RunView> {
  // All parts must come from the same state, or a person would approve one version while they see another.
  for (;;) {
    const [status, evidence] = [await runtime.status(id), await runtime.evidence(id, since)];
    const { run, facts } = await runtime.handle(id).view();
    if (run.state.movedAt > status.seq) continue;
    const phase = run.workflow.phases.find((one) => one.id === status.phase);
    const gate = phase ? describeGate(phase, run.state.tier) : [];
    const barred = (await runtime.isReviewer(by))
      ? whyNotApprover(status.review?.approvals, by.name)
      : `${by.name} is not a reviewer.`;
    return {
      ...status,
      cannot_approve: status.review && barred,
      behind: status.review && (await behindOf(runtime.handle(id))),
      follows:
        textAt(
          run.workflow.uses.find(({ name }) => name === 'sql'),
          'settings',
          'follows',
          'run',
        ) || undefined,
      reader: by.name,
      evidence,
      gate,
      files: facts.reader.paths(),
      started: run.state.startedAt,
    };
  }
}
