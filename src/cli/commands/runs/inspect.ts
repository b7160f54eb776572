// The commands that print a run's state, and change nothing.
import { firstLine } from '../../../base/text/printable.js';
import { formatCost, formatTokens } from '../../../base/usage.js';
import { isOpen } from '../../../engine/state.js';
import { Runtime } from '../../../runtime/runtime.js';
import type { Invocation } from '../../invocation.js';
import { type OutputLine, styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { STATUS_STYLES } from '../../views/children.js';
import { entryLines } from '../../views/ledger-entry.js';
import { statusView } from '../../views/status.js';
import { suggestions } from '../../views/suggestions.js';

/** Prints a table of the project's runs. */
export async function list({ out }: Invocation<'list'>): Promise<void> {
  const runtime = new Runtime();
  const runs = await runtime.list();
  await runtime.updateCopies(runs.map(({ id }) => id));
  out.data(runs);
  if (runs.length === 0)
    out.print([
      'This project has no run.',
      ...suggestions('Start one', [[['start', 'delivery', 'What to build'], '']]),
    ]);
  // A child that has ended is in its parent's status.
  const shown = runs.filter((run) => 'error' in run || !run.parent || isOpen(run.status));
  const rows = shown.map((run) => {
    if ('error' in run) return { ...run, style: STATUS_STYLES[run.status], phase: '', spent: '', about: run.error };
    const { id, stopped, usage, in_queue } = run;
    const status = in_queue ? 'queued' : run.status;
    const spent = usage ? [`${formatTokens(usage.input + usage.output)} tokens`, formatCost(usage)] : [];
    return {
      ...{ id, phase: run.phase ?? '', spent: spent.filter(Boolean).join(', '), about: firstLine(run.task, 60) },
      ...(stopped
        ? {
            status: stopped.resumes_at ? 'sleeping' : 'stopped',
            style: stopped.resumes_at ? ('yellow' as const) : ('red' as const),
          }
        : { status, style: STATUS_STYLES[status] }),
    };
  });
  const widthOf = (key: 'id' | 'status' | 'phase' | 'spent'): number =>
    rows.reduce((most, row) => Math.max(most, row[key] ? row[key].length + 2 : 0), key === 'spent' ? 0 : 2);
  const widths = { id: widthOf('id'), status: widthOf('status'), phase: widthOf('phase'), spent: widthOf('spent') };
  out.print(
    rows.map((row) => [
      styled('bold', row.id.padEnd(widths.id)),
      styled(row.style, row.status.padEnd(widths.status)),
      row.phase.padEnd(widths.phase),
      row.spent.padEnd(widths.spent),
      styled('dim', row.about),
    ]),
  );
}

/** Prints where a run is, and what to do next. */
export async function status({ args, out }: Invocation<'status'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const run = { ...(await runtime.status(id)), ...(await runtime.outdated(id)) };
  out.data(run);
  out.print(statusView(run, runtime));
}

/** Prints a run's ledger, with a heading for each day. */
export async function log({ args, out }: Invocation<'log'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const entries = await runtime.log(id);
  if (out.json) return out.data(entries);
  const width = String(entries.length).length;
  out.print(
    entries.flatMap((entry, index): OutputLine[] => {
      const day = entry.at.slice(0, 10);
      const heading = entries[index - 1]?.at.startsWith(day) ? [] : [styled('bold', `${day} (UTC)`)];
      return [...heading, ...entryLines(entry, `${String(entry.seq).padStart(width)}  ${entry.at.slice(11, 19)}  `)];
    }),
  );
}

/** Prints the task document of the current phase. */
export async function task({ args, out }: Invocation<'task'>): Promise<void> {
  const { runtime, id } = await openRun(args[0], { chooser: 'agent' });
  const document = await runtime.taskDocument(id);
  out.data({ id, document });
  out.print([document.trimEnd()]);
}
