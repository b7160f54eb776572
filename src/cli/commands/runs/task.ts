import type { Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

/** Prints the task document of the current phase. */
export async function task({ args, out }: Invocation<'task'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const document = await runtime.taskDocument(id);
  out.data({ id, document });
  out.say([document.trimEnd()]);
}
