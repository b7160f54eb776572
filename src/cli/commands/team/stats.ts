import { formatUsage } from '../../../base/usage.js';
import { describeCoverage, formatSeconds, type StatsTable, statsTables } from '../../../runtime/views/stats-tables.js';
import type { Invocation } from '../../invocation.js';
import { type OutputLine, styled, warning } from '../../output.js';
import { projectRuntime } from '../../shared/open-run.js';

const MOST_ROWS = 15;

/** Prints figures across the project's runs. */
export async function stats({ options, out }: Invocation<'stats'>): Promise<void> {
  const figures = await projectRuntime().stats(options);
  const { runs, seconds, usage, unreadable } = figures;
  out.data(figures);
  if (unreadable.length > 0)
    out.warn([warning(`these runs cannot be read, and do not count: ${unreadable.slice(0, 20).join(', ')}`)]);
  const time = `${formatSeconds(seconds.working)} working, ${formatSeconds(seconds.waiting)} waiting for people, ${formatSeconds(seconds.idle)} idle.`;
  out.print([
    describeCoverage(figures),
    ...(runs > 0 ? [`${time}${usage.turns > 0 ? ` ${formatUsage(usage)}.` : ''}`] : []),
  ]);
  out.print(statsTables(figures).flatMap(tableLines));
}

function tableLines({ title, columns, rows }: StatsTable): OutputLine[] {
  const shown = [columns, ...rows.slice(0, MOST_ROWS).map(({ cells }) => cells)];
  const widths = columns.map((_, at) => Math.max(...shown.map((cells) => cells[at]?.length ?? 0)));
  const [heading = '', ...lines] = shown.map((cells) =>
    `  ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ')}`.trimEnd(),
  );
  const rest =
    rows.length > MOST_ROWS ? [styled('dim', `  and ${rows.length - MOST_ROWS} more, which --json has`)] : [];
  return ['', styled('bold', title), styled('dim', heading), ...lines, ...rest];
}
