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
import { supervisorOptions } from '../../shared/supervision.js';
import { loadWorkflowArgument } from '../../shared/workflow-argument.js';
import { run } from '../runs/run.js';

/** Starts a run for a question, and then supervises it as `run` does. */
export async function ask({ args: [task], options, out }: Invocation<'sql ask'>): Promise<number> {
  const nearest = findUp('.', [WORKFLOW_FILE]);
  const usesSql =
    nearest !== undefined && [new YamlFile(resolve(nearest, WORKFLOW_FILE)).raw(['uses'])].flat().includes('sql');
  const { workflow } = await loadWorkflowArgument(options.workflow ?? (usesSql ? nearest : 'nl2sql'), out);
  const use = workflow.uses.find(({ name }) => name === 'sql');
  if (!use) throw new RunthroughError('usage', `The workflow ${workflow.name} does not use sql. Name another.`);
  const runtime = new Runtime();
  const { root } = runtime;
  if (options.workspace) use.settings = { workspace: withSlashes(relative(root, resolve(options.workspace))) };

  // The agent and the workspace are checked first, so that an error in either leaves no run behind.
  await supervisorOptions(root, options).resolveAgent(workflow.phases[0]?.role ?? 'agent');
  const workspace = workspaceFileOf({ root, settings: use.settings as SqlSettings | undefined });
  await withWorkspace({ workspace }, (opened) => opened.prepare(progressBar(out)));

  const result = await runtime.start(workflow, { task, by: await personAtTerminal(root), id: options.id });
  if (result.outcome === 'refused') return reportResult(out, runtime, result.id, result);
  out.print([styled('dim', `Started the run ${result.id}.`)]);
  return run({ name: 'run', args: [result.id], options, out });
}
