import type { Invocation } from '../../invocation.js';
import { type Line, styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { entryLines } from '../../views/story.js';

/** Prints a run's ledger, with a heading for each day. */
export async function log({ args, out }: Invocation<'log'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const entries = await runtime.log(id);
  out.data(entries);
  if (out.json) return;
  const width = String(entries.length).length;
  out.say(
    entries.flatMap((entry, index): Line[] => {
      const day = entry.at.slice(0, 10);
      const heading = entries[index - 1]?.at.startsWith(day) ? [] : [styled('bold', `${day} (UTC)`)];
      return [...heading, ...entryLines(entry, `${String(entry.seq).padStart(width)}  ${entry.at.slice(11, 19)}  `)];
    }),
  );
}
