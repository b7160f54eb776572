import { firstLine } from '../../../base/text/printable.js';
import { Runtime } from '../../../runtime/runtime.js';
import type { Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { STATUS_STYLES } from '../../views/status.js';
import { suggestions } from '../../views/suggestions.js';

/** Prints a table of the project's runs. */
export async function list({ out }: Invocation<'list'>): Promise<void> {
  const runs = await new Runtime().list();
  out.data(runs);
  if (runs.length === 0) {
    out.say(['This project has no run.', ...suggestions('Begin one', [[['start', 'delivery', 'What to build'], '']])]);
  }
  const phases = runs.map((run) => ('phase' in run && run.phase) || '');
  const column = (cells: string[]): string[] => {
    const width = cells.reduce((most, { length }) => Math.max(most, length), 0);
    return cells.map((cell) => cell.padEnd(width + 2));
  };
  const [ids, statuses, places] = [runs.map(({ id }) => id), runs.map(({ status }) => status), phases].map(column);
  out.say(
    runs.map((run, row) => [
      styled('bold', ids?.[row] ?? ''),
      styled(STATUS_STYLES[run.status], statuses?.[row] ?? ''),
      places?.[row] ?? '',
      styled('dim', 'error' in run ? run.error : firstLine(run.task, 60)),
    ]),
  );
}
