// Figures across runs, from their ledgers, transcripts and proofs.
import { listAt, textAt } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import { type Entry, withoutPrivate } from '../../engine/entries.js';
import type { Status } from '../../engine/state.js';
import { BLOBS } from '../../store/layout.js';
import type { RunHandle } from '../run-handle.js';
import { readTranscripts } from '../transcripts.js';
import type { RunListing } from './listing.js';
import { usageIn } from './run-usage.js';
import { addTimes, NO_TIME, type TimeSpent, timeByPhase, type WorkSpan } from './time-spent.js';

/** The most top runs that are read. */
export const STATS_RUNS = 1000;
const DEFAULT_DAYS = 30;

/** Which runs to count. */
export interface StatsOptions {
  /** Those that have changed in so many days. Default 30. */
  days?: number;
  workflow?: string;
}

/** Figures across runs. A child's phase is named with its workflow, as `review/look`. Each list has its largest first. */
export interface RunStats {
  days: number;
  runs: number;
  /** Set if there were more runs, and only the latest were read. */
  truncated?: true;
  /** The ids of runs that could not be read. */
  unreadable: string[];
  statuses: Partial<Record<Status | 'stopped', number>>;
  seconds: TimeSpent;
  usage: Usage;
  phases: { phase: string; seconds: TimeSpent; usage: Usage }[];
  models: { model: string; usage: Usage }[];
  /** `reason` is the most frequent. */
  gates: { phase: string; blocked: number; passed: number; reason: string }[];
  ways_back: { from: string; to: string; via: string; count: number }[];
  /** In how many proofs each kind was found. */
  findings: { kind: string; count: number }[];
}

/** The row for a key, which is added on first use. */
function rowIn<T>(rows: Map<string, T>, key: string, empty: T): T {
  if (!rows.has(key)) rows.set(key, empty);
  return rows.get(key) as T;
}

const largestFirst = <T>(rows: Iterable<T>, size: (row: T) => number): T[] =>
  [...rows].sort((a, b) => size(b) - size(a));

class Totals {
  readonly phases = new Map<string, RunStats['phases'][number]>();
  readonly models = new Map<string, RunStats['models'][number]>();
  readonly gates = new Map<string, { phase: string; blocked: number; passed: number; reasons: Map<string, number> }>();
  readonly waysBack = new Map<string, RunStats['ways_back'][number]>();
  readonly findings = new Map<string, RunStats['findings'][number]>();

  /** Adds a run and its descendants. With `hasPrefix`, its phases are named with its workflow. */
  async add(id: string, handleOf: (id: string) => RunHandle, now: number, hasPrefix: boolean): Promise<void> {
    const handle = handleOf(id);
    const { workflow, state } = await handle.read();
    const nameOf = (phase: string): string => (hasPrefix ? `${workflow.name}/${phase}` : phase);
    const entries = await handle.entriesSince(0);
    const spans = await this.addSessions(handle, nameOf);
    for (const [phase, seconds] of timeByPhase(entries, spans, now)) {
      const row = this.phase(nameOf(phase));
      row.seconds = addTimes(row.seconds, seconds);
    }
    for (const entry of entries) this.addEntry(withoutPrivate(entry), nameOf);
    await this.addFindings(handle);
    for (const child of state.childIds)
      if (await handleOf(child).storage.exists()) await this.add(child, handleOf, now, true);
  }

  private phase(phase: string): RunStats['phases'][number] {
    return rowIn(this.phases, phase, { phase, seconds: NO_TIME, usage: NO_USAGE });
  }

  private async addSessions(handle: RunHandle, nameOf: (phase: string) => string): Promise<WorkSpan[]> {
    const spans: WorkSpan[] = [];
    for await (const { phase, events } of readTranscripts(handle)) {
      const starts = events.flatMap((event, index) => (textAt(event, 'type') === 'session' ? index : []));
      for (const [index, start] of starts.entries()) {
        const session = events.slice(start, starts[index + 1]);
        const login = session.find((event) => textAt(event, 'type') === 'login');
        const model =
          textAt(session[0], 'model') || textAt(login, 'model') || `${textAt(session[0], 'agent')}'s default`;
        for (const row of [this.phase(nameOf(phase)), rowIn(this.models, model, { model, usage: NO_USAGE })])
          row.usage = addUsage(row.usage, usageIn(session));
        spans.push({ phase, from: Date.parse(textAt(session[0], 'at')), to: Date.parse(textAt(session.at(-1), 'at')) });
      }
    }
    return spans;
  }

  private addEntry(entry: Entry, nameOf: (phase: string) => string): void {
    const phase = nameOf(entry.phase ?? '');
    const gate = () => rowIn(this.gates, phase, { phase, blocked: 0, passed: 0, reasons: new Map() });
    if (entry.event === 'review.requested' || (entry.event === 'phase.approved' && entry.auto)) gate().passed++;
    if (entry.event === 'gate.blocked') {
      const [row, reason] = [gate(), firstLine(entry.reasons[0]?.split('\n', 1).join() ?? '', 120)];
      row.blocked++;
      row.reasons.set(reason, (row.reasons.get(reason) ?? 0) + 1);
    }
    if (entry.event !== 'phase.reopened') return;
    const way = { from: nameOf(entry.from), to: phase, via: entry.via };
    rowIn(this.waysBack, JSON.stringify(way), { ...way, count: 0 }).count++;
  }

  private async addFindings({ storage }: RunHandle): Promise<void> {
    for (const name of await storage.store.listBlobs(storage.id, BLOBS.proofs)) {
      // The others are copies, under a fixed name.
      if (!/[0-9a-f]{64}/.test(name)) continue;
      const kinds = listAt(await storage.getJson(name), 'findings').map((finding) => textAt(finding, 'kind'));
      for (const kind of new Set(kinds)) rowIn(this.findings, kind, { kind, count: 0 }).count++;
    }
  }
}

/** The figures of those runs in a list that the options choose. */
export async function statsOf(
  listing: RunListing[],
  handleOf: (id: string) => RunHandle,
  { days = DEFAULT_DAYS, workflow, now }: StatsOptions & { now: Date },
): Promise<RunStats> {
  const recent = listing.flatMap((run) =>
    'error' in run || run.parent || now.getTime() - Date.parse(run.at) > days * 86_400_000 ? [] : run,
  );
  const chosen = largestFirst(
    recent.filter((run) => run.workflow === (workflow ?? run.workflow)),
    ({ at }) => Date.parse(at),
  ).slice(0, STATS_RUNS);
  const [totals, unreadable] = [new Totals(), listing.flatMap((run) => ('error' in run ? run.id : []))];
  const hasSeveral = chosen.some((run) => run.workflow !== chosen[0]?.workflow);
  const statuses: RunStats['statuses'] = {};
  for (const { id, stopped, status: own } of chosen) {
    const status = stopped && !stopped.resumes_at ? 'stopped' : own;
    statuses[status] = (statuses[status] ?? 0) + 1;
    await totals.add(id, handleOf, now.getTime(), hasSeveral).catch((error) => {
      if (!['damaged', 'newer'].includes(textAt(error, 'code'))) throw error;
      unreadable.push(id);
    });
  }
  const phases = largestFirst(
    totals.phases.values(),
    ({ seconds }) => seconds.working + seconds.waiting + seconds.idle,
  );
  const gates = [...totals.gates.values()].flatMap(({ reasons, ...gate }) =>
    gate.blocked > 0 ? { ...gate, reason: largestFirst(reasons, ([, count]) => count)[0]?.[0] ?? '' } : [],
  );
  return {
    ...{ days, runs: chosen.length, truncated: recent.length >= STATS_RUNS || undefined, unreadable, statuses },
    seconds: phases.map(({ seconds }) => seconds).reduce(addTimes, NO_TIME),
    usage: phases.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    phases,
    models: largestFirst(totals.models.values(), ({ usage }) => usage.input + usage.output),
    gates: largestFirst(gates, ({ blocked }) => blocked),
    ways_back: largestFirst(totals.waysBack.values(), ({ count }) => count),
    findings: largestFirst(totals.findings.values(), ({ count }) => count),
  };
}
