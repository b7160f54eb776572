import type { Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';
import { statusView } from '../../views/status.js';

/** Prints where a run is, and what to do next. */
export async function status({ args, out }: Invocation<'status'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const run = await runtime.status(id);
  out.data(run);
  out.say(statusView(run, runtime));
}
