import type { Entry } from '../../engine/entries.js';
import type { WidgetOption } from '../../engine/widget.js';
import { describeEntry, type EntryText } from '../../runtime/views/describe-entry.js';

/** A ledger entry as the page's timeline shows it. */
export interface TimelineEntry extends EntryText {
  seq: number;
  at: string;
  event: Entry['event'];
  phase?: string;
  /** The `seq` of each decision and approval that this entry voided. */
  voids: number[];
  /** For a reopening, the phase that the run left. */
  from?: string;
  /** For a decision, its type. */
  type?: string;
}

/** Describes a run's entries in order. Some are understood only with those before them. */
export class Timeline {
  readonly entries: TimelineEntry[] = [];
  private phases: string[] = [];
  private options: WidgetOption[] = [];
  private readonly approvals = new Map<string, number>();

  get seq(): number {
    return this.entries.at(-1)?.seq ?? 0;
  }

  add(entry: Entry): void {
    const { seq, at, event, phase } = entry;
    if (seq <= this.seq) return;
    if ('workflow' in entry) this.phases = entry.workflow.phases.map(({ id }) => id);
    if (entry.event === 'widget.presented') this.options = entry.widget.options ?? [];
    if (entry.event === 'phase.approved') this.approvals.set(entry.phase, seq);
    const from = entry.event === 'phase.reopened' ? entry.from : undefined;
    const type = entry.event === 'decision.recorded' ? entry.type : undefined;
    const text = describeEntry(this.withLabels(entry));
    this.entries.push({ seq, at, event, phase, ...text, voids: this.voidedBy(entry), from, type });
  }

  private withLabels(entry: Entry): Entry {
    const labelOf = (id: string): string => this.options.find((option) => option.id === id)?.label ?? id;
    if (entry.event === 'widget.answered') return { ...entry, choose: entry.choose?.map(labelOf) };
    return entry.event === 'decision.recorded' ? { ...entry, subject: labelOf(entry.subject) } : entry;
  }

  private voidedBy(entry: Entry): number[] {
    if (entry.event === 'decision.retracted') return [entry.decision];
    const decisions = ('voided' in entry && entry.voided) || [];
    if (entry.event !== 'phase.reopened') return decisions;
    const onward = this.phases.slice(this.phases.indexOf(entry.phase));
    const approvals = onward.flatMap((id) => this.approvals.get(id) ?? []);
    for (const id of onward) this.approvals.delete(id);
    return [...decisions, ...approvals];
  }
}
