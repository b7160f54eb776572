import { EXIT, type Invocation } from '../invocation.js';
import { openRun } from '../open-run.js';
import { styled } from '../output.js';

export default async function verify({ args, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  const flaws = await runtime.verify(id);
  out.data({ id, ok: flaws.length === 0, flaws });
  out.say(flaws.map(({ message }) => [styled('red', '✗ '), message.replaceAll('\n', ' ')]));
  if (flaws.length > 0) return EXIT.failed;
  out.say([[styled('green', '✓ '), `${id}: the ledger is whole, every lock holds, and no artifact is stray.`]]);
  return EXIT.done;
}
