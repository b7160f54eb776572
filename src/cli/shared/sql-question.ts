import { relative, resolve } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { findUp, withSlashes } from '../../base/fs/paths.js';
import { YamlFile } from '../../input/yaml/file.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type SqlSettings, workspaceFileOf } from '../../sql/flow/context.js';
import { carriedFrom } from '../../sql/flow/follow-up.js';
import { WORKFLOW_FILE } from '../../workflow/load/locate.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { Output } from '../output.js';
import { contextOf, progressBar, withWorkspace } from './sql-workspace.js';
import { loadWorkflowArgument } from './workflow-argument.js';

/** The workflow to ask a question with, and its `sql` settings with these added. */
export async function sqlWorkflow(
  named: string | undefined,
  added: SqlSettings,
  out: Output,
): Promise<{ workflow: Workflow; settings: SqlSettings }> {
  const nearest = findUp('.', [WORKFLOW_FILE]);
  const usesSql =
    nearest !== undefined && [new YamlFile(resolve(nearest, WORKFLOW_FILE)).raw(['uses'])].flat().includes('sql');
  const { workflow } = await loadWorkflowArgument(named ?? (usesSql ? nearest : 'nl2sql'), out);
  const use = workflow.uses.find(({ name }) => name === 'sql');
  if (!use) throw new RunthroughError('usage', `The workflow ${workflow.name} does not use sql. Name another.`);
  const settings = { ...(use.settings as SqlSettings | undefined), ...added };
  if (Object.keys(added).length > 0) use.settings = settings;
  return { workflow, settings };
}

/** The workflow for a new question, or for a follow-up to the run `from`. Its workspace has been checked and indexed. */
export async function questionWorkflow(
  runtime: Runtime,
  options: { workflow?: string; workspace?: string; from?: string },
  out: Output,
): Promise<Workflow> {
  const { root } = runtime;
  const earlier = options.from === undefined ? undefined : await contextOf(runtime, options.from);
  const named = options.workspace
    ? withSlashes(relative(root, resolve(options.workspace)))
    : earlier?.settings?.workspace;
  const added = { ...(named && { workspace: named }), ...(earlier && { follows: carriedFrom(earlier) }) };
  const { workflow, settings } = await sqlWorkflow(options.workflow, added, out);
  await withWorkspace({ workspace: workspaceFileOf({ root, settings }) }, (opened) => opened.prepare(progressBar(out)));
  return workflow;
}
