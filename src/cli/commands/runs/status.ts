import { EXIT, type Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';
import { statusView } from '../../views/status.js';

export default async function status({ args, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const run = await runtime.status(id);
  out.data(run);
  out.say(statusView(run, runtime));
  return EXIT.done;
}
