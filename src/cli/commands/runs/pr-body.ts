import { prBody } from '../../../github/pr-body.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

export default async function printBody({ args, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const body = await prBody(runtime.handle(id));
  out.data({ id, body });
  out.say([body]);
  return EXIT.done;
}
