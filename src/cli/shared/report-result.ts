import type { Entry } from '../../engine/entries.js';
import type { Passage } from '../../runtime/extensions/passage.js';
import { errorOf, type Result } from '../../runtime/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import { EXIT } from '../invocation.js';
import { type Output, type OutputLine, styled } from '../output.js';
import { entryLines } from '../views/ledger-entry.js';
import { nextStepLines } from '../views/status.js';

/** The exit code for a command's result. */
export function exitCodeOf({ outcome, misuse }: Result): number {
  return outcome === 'accepted' ? EXIT.done : misuse ? EXIT.usage : EXIT.failed;
}

/** What became of a child that has just completed, which its own entries do not say. */
function childNotes({ id, parent, status, feedback }: RunSummary, entries: Entry[]): OutputLine[] {
  if (!entries.some(({ event }) => event === 'run.completed')) return [];
  if (status === 'complete') return [styled('dim', `  That was ${id}, a child of ${parent}.`)];
  return [[styled('yellow', `${id} was sent back. `), feedback?.note ?? '']];
}

/** Prints a command's result and what to do next, and returns the exit code. */
export async function reportResult(
  out: Output,
  runtime: Runtime,
  id: string,
  result: Result & { notices?: Passage[] },
): Promise<number> {
  const { outcome, reasons, entries } = result;
  if (outcome === 'refused') {
    out.data({ id, outcome, code: result.code, reasons, entries, error: errorOf(result) });
    out.warn([[styled('red', 'Refused: '), reasons.join('\n')]]);
    return exitCodeOf(result);
  }
  const run = await runtime.status(id);
  if (result.unread) out.warn([[styled('yellow', 'The comments could not be read: '), result.unread]]);
  out.data({ outcome, reasons, unread: result.unread, notices: result.notices, ...run, entries });
  out.print(entries.length > 0 ? entries.flatMap((entry) => entryLines(entry)) : ['Nothing new was recorded.']);
  if (run.parent) out.print(childNotes(run, entries));
  let shown = run;
  while (shown.status === 'complete' && shown.parent) shown = await runtime.status(shown.parent);
  out.print(nextStepLines(shown, runtime));
  return exitCodeOf(result);
}
