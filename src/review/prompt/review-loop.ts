import type { Person } from '../../engine/commands.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { ReviewEvidence } from '../../runtime/views/review-evidence.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import type { ReviewerInput } from './dialogs.js';

/** An interactive interface for one reviewer, such as a terminal. */
export interface ReviewUi {
  /** Shows what the run waits for. */
  show(run: RunSummary, evidence: ReviewEvidence): void;
  /** Gives up when `superseded` is aborted, because someone else has responded. */
  ask(run: RunSummary, superseded: AbortSignal): Promise<ReviewerInput>;
  /** Shows why a response was refused. */
  showError(reason: string): void;
}

/** Makes a handler that prompts until the reviewer has responded or left, or someone else has responded. */
export function reviewLoop(
  runtime: Runtime,
  by: Person,
  ui: ReviewUi,
): (superseded: AbortSignal, id: string) => Promise<'go_on' | 'leave'> {
  return async (superseded, id) => {
    const run = await runtime.status(id);
    if (run.status !== 'awaiting_review' && run.status !== 'awaiting_input') return 'go_on';
    const evidence = await runtime.evidence(id);
    ui.show(run, evidence);
    while (!superseded.aborted) {
      const input = await ui.ask(run, superseded);
      if (input === 'leave') return input;
      if (!input || superseded.aborted) continue;
      const command = input.kind === 'approve' && evidence.drifted ? { ...input, drifted: true } : input;
      const { outcome, reasons, entries } = await runtime.execute(id, { ...command, by });
      if (outcome !== 'refused') return entries.some(({ event }) => event === 'session.exited') ? 'leave' : 'go_on';
      ui.showError(reasons.join('\n'));
      // The evidence that was shown is out of date, so start over with what is there now.
      if (command !== input) break;
    }
    return 'go_on';
  };
}
