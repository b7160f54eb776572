// The figures as tables, which the terminal and the page both show.
import { plural } from '../../base/text/plural.js';
import { formatCost, formatTokens, type Usage } from '../../base/usage.js';
import type { RunStats } from './stats.js';

/** One table. Each row's `bar` has a length for each of the `series`, and its cells begin with its name. */
export interface StatsTable {
  title: string;
  columns: string[];
  series: string[];
  rows: { cells: string[]; bar: number[] }[];
}

const CAUSES: Record<string, string> = {
  changes: 'changes requested',
  blocked: 'a blocked gate',
  reviewer: 'reopened',
  sync: 'a merge',
  pull_request: 'its pull request',
  repin: 'a repin',
};

/** A time in the largest unit that keeps it readable. */
export function formatSeconds(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${(seconds / 3600).toFixed(1)} h` : `${(seconds / 86_400).toFixed(1)} days`;
}

/** How many runs the figures cover, and how those stand. */
export function describeCoverage({ runs, days, statuses, truncated }: RunStats): string {
  const parts = Object.entries(statuses).map(([status, count]) => `${count} ${status.replace('_', ' ')}`);
  return `${truncated ? 'The latest ' : ''}${plural(runs, 'run')} in the last ${plural(days, 'day')}${runs > 0 ? `: ${parts.join(', ')}` : ''}.`;
}

function usageTable(name: string, rows: [string, Usage][]): StatsTable {
  const tokensOf = ({ input, output }: Usage): number => input + output;
  return {
    ...{
      title: `Tokens and cost by ${name.toLowerCase()}`,
      columns: [name, 'Turns', 'Tokens', 'Cost'],
      series: ['Tokens'],
    },
    rows: rows
      .filter(([, { turns }]) => turns > 0)
      .sort(([, a], [, b]) => tokensOf(b) - tokensOf(a))
      .map(([label, usage]) => ({
        cells: [label, String(usage.turns), formatTokens(tokensOf(usage)), formatCost(usage) || 'not reported'],
        bar: [tokensOf(usage)],
      })),
  };
}

/** The tables that have any rows. */
export function statsTables({ phases, models, gates, ways_back, findings }: RunStats): StatsTable[] {
  const times = ['Working', 'Waiting for people', 'Idle'];
  const tables: StatsTable[] = [
    {
      ...{ title: 'Time by phase', columns: ['Phase', ...times], series: times },
      rows: phases.map(({ phase, seconds: { working, waiting, idle } }) => ({
        cells: [phase, ...[working, waiting, idle].map(formatSeconds)],
        bar: [working, waiting, idle],
      })),
    },
    usageTable(
      'Phase',
      phases.map(({ phase, usage }) => [phase, usage]),
    ),
    usageTable(
      'Model',
      models.map(({ model, usage }) => [model, usage]),
    ),
    {
      ...{
        title: 'The gates that block most',
        columns: ['Phase', 'Blocked', 'Passed', 'Most often'],
        series: ['Blocked', 'Passed'],
      },
      rows: gates.map(({ phase, blocked, passed, reason }) => ({
        cells: [phase, String(blocked), String(passed), reason],
        bar: [blocked, passed],
      })),
    },
    {
      ...{ title: 'Ways back', columns: ['From and to', 'Times', 'Cause'], series: ['Times'] },
      rows: ways_back.map(({ from, to, via, count }) => ({
        cells: [`${from} → ${to}`, String(count), CAUSES[via] ?? via],
        bar: [count],
      })),
    },
    {
      ...{ title: "The proof's findings", columns: ['Finding', 'Proofs'], series: ['Proofs'] },
      rows: findings.map(({ kind, count }) => ({ cells: [kind, String(count)], bar: [count] })),
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
