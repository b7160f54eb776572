import { RunthroughError } from '../../base/errors.js';
import { findUp } from '../../base/fs/paths.js';
import { describeProblems } from '../../input/problems.js';
import { type LoadedWorkflow, loadWorkflow } from '../../runtime/load-workflow.js';
import { shippedNames, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { type Output, warning } from '../output.js';

/** Loads the workflow that is named, or else the nearest one, and prints its warnings. */
export async function loadWorkflowArgument(
  given: string | undefined,
  out: Pick<Output, 'warn'>,
): Promise<LoadedWorkflow> {
  const name = given ?? findUp('.', [WORKFLOW_FILE]);
  if (name === undefined) {
    const remedy = `Name its file or folder, or a shipped one (${shippedNames().join(', ')}).`;
    throw new RunthroughError('usage', `There is no ${WORKFLOW_FILE} here or above. ${remedy}`);
  }
  const loaded = await loadWorkflow(name);
  out.warn(loaded.warnings.map((problem) => warning(describeProblems([problem]))));
  return loaded;
}
