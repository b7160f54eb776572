import { relative, resolve } from 'node:path';
import { withSlashes } from '../../../base/fs/paths.js';
import { personAtTerminal } from '../../../checkout/git/git-user.js';
import { Runtime } from '../../../runtime/runtime.js';
import { workspaceFileOf } from '../../../sql/flow/context.js';
import { carriedFrom } from '../../../sql/flow/follow-up.js';
import type { Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { reportResult } from '../../shared/report-result.js';
import { contextOf, progressBar, withWorkspace } from '../../shared/sql-workspace.js';
import { supervisorOptions } from '../../shared/supervision.js';
import { run } from '../runs/run.js';
import { sqlWorkflow } from './sql-workflow.js';

/** Starts a run for a question, and then supervises it as `run` does. */
export async function ask({ args: [task], options, out }: Invocation<'sql ask'>): Promise<number> {
  const runtime = new Runtime();
  const { root } = runtime;
  const earlier = options.from === undefined ? undefined : await contextOf(runtime, (await openRun(options.from)).id);
  const named = options.workspace
    ? withSlashes(relative(root, resolve(options.workspace)))
    : earlier?.settings?.workspace;
  const added = { ...(named && { workspace: named }), ...(earlier && { follows: carriedFrom(earlier) }) };
  const { workflow, settings } = await sqlWorkflow(options.workflow, added, out);

  // The agent and the workspace are checked first, so that an error in either leaves no run behind.
  await supervisorOptions(root, options).resolveAgent(workflow.phases[0]?.role ?? 'agent');
  await withWorkspace({ workspace: workspaceFileOf({ root, settings }) }, (opened) => opened.prepare(progressBar(out)));

  const result = await runtime.start(workflow, {
    task,
    by: await personAtTerminal(root),
    id: options.id,
    tier: options.tier,
  });
  if (result.outcome === 'refused') return reportResult(out, runtime, result.id, result);
  out.print([styled('dim', `Started the run ${result.id}.`)]);
  return run({ name: 'run', args: [result.id], options, out });
}
