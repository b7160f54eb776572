import { personAtTerminal } from '../../runtime/person.js';
import { Runtime } from '../../runtime/runtime.js';
import type { Invocation } from '../invocation.js';
import { styled } from '../output.js';
import { reportResult } from '../report-result.js';
import { workflowArgument } from '../workflow-argument.js';

export default async function start({ args: [name, task = ''], flags, out }: Invocation): Promise<number> {
  const { workflow } = await workflowArgument(name, out);
  const runtime = new Runtime();
  const by = await personAtTerminal(runtime.root);
  const { id, tier, skip, worktree } = flags;
  const result = await runtime.start(workflow, { task, by, id, tier, skip, worktree });
  const commands = Object.entries(workflow.commands).map(([key, { argv }]) => `${key} is "${argv.join(' ')}"`);
  if (result.outcome === 'accepted' && commands.length > 0) {
    out.say([
      styled(
        'dim',
        `For all of this run, ${commands.join(', ')}. To use another, set it in runthrough.yaml and start again.`,
      ),
    ]);
  }
  return reportResult(out, runtime, result.id, result);
}
