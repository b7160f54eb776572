import { prBody } from '../../../github/pr-body.js';
import type { Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

/** Prints a run's evidence as the body of a pull request. */
export async function printPrBody({ args, out }: Invocation<'pr-body'>): Promise<void> {
  const { runtime, id } = await openRun(args[0]);
  const body = await prBody(runtime.handle(id));
  out.data({ id, body });
  out.print([body]);
}
