import { RunthroughError } from '../../../base/errors.js';
import { suggest } from '../../../base/text/suggest.js';
import { AcceptanceGates, GATES } from '../../../tester/suite/gates.js';
import { EXIT, type Invocation } from '../../invocation.js';

/** Runs one of the acceptance workflow's checks in the current folder. */
export async function gate({ args: [given], out }: Invocation<'tester gate'>): Promise<number> {
  const name = GATES.find((one) => one === given);
  if (!name) throw new RunthroughError('usage', `There is no gate "${given}". ${suggest(given, GATES)}`);
  const result = await new AcceptanceGates(process.cwd(), process.env)[name]();
  out.data({ ok: result.passed, text: result.text });
  out.print([result.text]);
  return result.passed ? EXIT.done : EXIT.failed;
}
