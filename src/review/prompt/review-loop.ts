import type { Person } from '../../engine/commands.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { ReviewEvidence } from '../../runtime/views/review-evidence.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import type { ReviewerInput } from './dialogs.js';

/** A place where one person sits. */
export interface ReviewUi {
  /** Shows what the run waits for. */
  show(run: RunSummary, evidence: ReviewEvidence): void;
  /** Gives up once `overtaken` is aborted. */
  ask(run: RunSummary, overtaken: AbortSignal): Promise<ReviewerInput>;
  complain(reason: string): void;
}

/** Presents what a run waits for until the person has dealt with it, has left, or was overtaken by someone else. */
export function reviewLoop(
  runtime: Runtime,
  id: string,
  by: Person,
  surface: ReviewUi,
): (overtaken: AbortSignal) => Promise<'go_on' | 'leave'> {
  return async (overtaken) => {
    const run = await runtime.status(id);
    if (run.status !== 'awaiting_review' && run.status !== 'awaiting_input') return 'go_on';
    const evidence = await runtime.evidence(id);
    surface.show(run, evidence);
    while (!overtaken.aborted) {
      const said = await surface.ask(run, overtaken);
      if (said === 'leave') return said;
      if (!said || overtaken.aborted) continue;
      const command = said.kind === 'approve' && evidence.drifted ? { ...said, drifted: true } : said;
      const { outcome, reasons, entries } = await runtime.execute(id, { ...command, by });
      if (outcome === 'refused' && command !== said) {
        surface.complain(reasons.join('\n'));
        return 'go_on';
      }
      if (outcome !== 'refused') return entries.some(({ event }) => event === 'session.exited') ? 'leave' : 'go_on';
      surface.complain(reasons.join('\n'));
    }
    return 'go_on';
  };
}
