import { Runtime } from '../../../runtime/runtime.js';
import type { Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { reportResult } from '../../shared/report-result.js';
import { questionWorkflow } from '../../shared/sql-question.js';
import { supervisorOptions } from '../../shared/supervision.js';
import { run } from '../runs/run.js';

/** Starts a run for a question, and then supervises it as `run` does. */
export async function ask({ args: [task], options, out }: Invocation<'sql ask'>): Promise<number> {
  const runtime = new Runtime();
  const { root } = runtime;
  // The workspace and the agent are checked first, so that an error in either leaves no run behind.
  const workflow = await questionWorkflow(runtime, options, out);
  await supervisorOptions(root, options).resolveAgent(workflow.phases[0]?.role ?? 'agent');

  const result = await runtime.start(workflow, {
    task,
    by: await runtime.personAtTerminal(),
    id: options.id,
    tier: options.tier,
  });
  if (result.outcome === 'refused') return reportResult(out, runtime, result.id, result);
  out.print([styled('dim', `Started the run ${result.id}.`)]);
  return run({ name: 'run', args: [result.id], options, out });
}
