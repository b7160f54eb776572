import { Runtime } from '../../runtime/runtime.js';
import type { Invocation } from '../invocation.js';
import { reportResult } from '../report-result.js';
import { personAtTerminal } from '../session.js';
import { workflowArgument } from '../workflow-argument.js';

export default async function start({ args: [name, task = ''], flags, out }: Invocation): Promise<number> {
  const { workflow } = await workflowArgument(name, out);
  const runtime = new Runtime();
  const by = await personAtTerminal(runtime.root);
  const result = await runtime.start(workflow, { task, by, id: flags.id, tier: flags.tier, skip: flags.skip });
  return reportResult(out, runtime, result.id, result);
}
