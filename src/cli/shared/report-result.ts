import type { Passage } from '../../runtime/extensions/types.js';
import { errorOf, type Result } from '../../runtime/result.js';
import type { Runtime } from '../../runtime/runtime.js';
import { EXIT } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { nextStepLines } from '../views/status.js';
import { entryLines } from '../views/story.js';

export function exitOf({ outcome, misuse }: Result): number {
  return outcome === 'accepted' ? EXIT.done : misuse ? EXIT.usage : EXIT.failed;
}

/** Tells what came of a command, and what to do next. */
export async function reportResult(
  out: Output,
  runtime: Runtime,
  id: string,
  result: Result & { notices?: Passage[] },
): Promise<number> {
  const { outcome, reasons, entries } = result;
  if (outcome === 'refused') {
    out.data({ id, outcome, reasons, entries, error: errorOf(result) });
    out.warn([[styled('red', 'Refused: '), reasons.join('\n')]]);
    return exitOf(result);
  }
  const run = await runtime.status(id);
  if (result.unread) out.warn([[styled('yellow', 'The comments could not be read: '), result.unread]]);
  out.data({ outcome, reasons, unread: result.unread, notices: result.notices, ...run, entries });
  out.say(entries.length > 0 ? entries.flatMap((entry) => entryLines(entry)) : ['Nothing new was recorded.']);
  out.say(nextStepLines(run, runtime));
  return exitOf(result);
}
