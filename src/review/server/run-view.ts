import type { Entry } from '../../engine/entries.js';
import type { Runtime } from '../../runtime/runtime.js';
import { describeEntry, type EntryText } from '../../runtime/views/describe-entry.js';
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
}

/** A ledger entry as the page's timeline shows it. */
export interface TimelineEntry extends EntryText {
  seq: number;
  at: string;
  event: Entry['event'];
  phase?: string;
  /** The `seq` of each decision that this entry voided. */
  voids: number[];
  /** For a reopening, the phase that the run left. */
  from?: string;
}

/** Reads a run for the page. `since` is the earlier review to compare its artifacts with. */
export async function runView(runtime: Runtime, id: string, since?: number): Promise<RunView> {
  // All parts must come from the same state, or a person would approve one version while they see another.
  for (;;) {
    const [status, evidence] = [await runtime.status(id), await runtime.evidence(id, since)];
    const { run, facts } = await runtime.handle(id).view();
    if (run.state.movedAt > status.seq) continue;
    const phase = run.workflow.phases.find((one) => one.id === status.phase);
    const gate = phase ? describeGate(phase, run.state.tier) : [];
    return { ...status, evidence, gate, files: facts.reader.paths() };
  }
}

/** Describes a ledger entry for the timeline. */
export function toTimelineEntry(entry: Entry): TimelineEntry {
  const { seq, at, event, phase } = entry;
  const voids = entry.event === 'decision.retracted' ? [entry.decision] : ('voided' in entry && entry.voided) || [];
  const from = entry.event === 'phase.reopened' ? entry.from : undefined;
  return { seq, at, event, phase, ...describeEntry(entry), voids, from };
}
