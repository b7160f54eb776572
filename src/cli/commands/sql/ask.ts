import { relative, resolve } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { findUp, withSlashes } from '../../../base/fs/paths.js';
import { personAtTerminal } from '../../../checkout/git/git-user.js';
import { YamlFile } from '../../../input/yaml/file.js';
import { Runtime } from '../../../runtime/runtime.js';
import { type SqlSettings, workspaceFileOf } from '../../../sql/flow/context.js';
import { WORKFLOW_FILE } from '../../../workflow/load/locate.js';
import type { Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { reportResult } from '../../shared/report-result.js';
import { progressBar, withWorkspace } from '../../shared/sql-workspace.js';
import { supervision } from '../../shared/supervision.js';
import { workflowArgument } from '../../shared/workflow-argument.js';
import { run } from '../runs/run.js';

/** Starts a run for a question, and then supervises it as `run` does. */
export async function ask({ args: [task], options, out }: Invocation<'sql ask'>): Promise<number> {
  const own = findUp('.', [WORKFLOW_FILE]);
  const usesSql = own !== undefined && [new YamlFile(resolve(own, WORKFLOW_FILE)).raw(['uses'])].flat().includes('sql');
  const { workflow } = await workflowArgument(options.workflow ?? (usesSql ? own : 'nl2sql'), out);
  const use = workflow.uses.find(({ name }) => name === 'sql');
  if (!use) throw new RunthroughError('usage', `The workflow ${workflow.name} does not use sql. Name another.`);
  const runtime = new Runtime();
  const { root } = runtime;
  if (options.workspace) use.settings = { workspace: withSlashes(relative(root, resolve(options.workspace))) };

  // Whatever is not ready shows now, and leaves no run behind.
  await supervision(root, options).resolveAgent(workflow.phases[0]?.role ?? 'agent');
  const workspace = workspaceFileOf({ root, settings: use.settings as SqlSettings | undefined });
  await withWorkspace({ workspace }, (opened) => opened.prepare(progressBar(out)));

  const result = await runtime.start(workflow, { task, by: await personAtTerminal(root), id: options.id });
  if (result.outcome === 'refused') return reportResult(out, runtime, result.id, result);
  out.say([styled('dim', `Started the run ${result.id}.`)]);
  return run({ name: 'run', args: [result.id], options, out });
}
