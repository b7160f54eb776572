import { resolve } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { findUp } from '../../../base/fs/paths.js';
import { YamlFile } from '../../../input/yaml/file.js';
import type { SqlSettings } from '../../../sql/flow/context.js';
import { WORKFLOW_FILE } from '../../../workflow/load/locate.js';
import type { Workflow } from '../../../workflow/workflow.js';
import type { Output } from '../../output.js';
import { loadWorkflowArgument } from '../../shared/workflow-argument.js';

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
