import { EXIT, type Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

export default async function task({ args, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const document = await runtime.taskDocument(id);
  out.data({ id, document });
  out.say([document.trimEnd()]);
  return EXIT.done;
}
