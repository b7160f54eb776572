import { join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { isWithin } from '../../base/fs/paths.js';
import { withTrustedPath } from '../../base/process/which.js';
import { loadWorkflow } from '../../runtime/load-workflow.js';
import { BubblewrapExecutor } from '../../sandbox/bubblewrap/executor.js';
import { readClaudeSettings } from '../../sandbox/deny-rules.js';
import { projectSandbox } from '../../workflow/load/project-file.js';
import { hasShell } from '../../workflow/workflow.js';
import { projectWorkflows } from '../shared/project-workflows.js';
import { type Diagnosis, examine, found } from './diagnosis.js';

/** Checks the sandbox by running an empty command in it. */
export function examineSandbox(root: string, env: NodeJS.ProcessEnv): Promise<Diagnosis[]> {
  return examine('sandbox', async () => {
    readClaudeSettings([root], env);
    if (projectSandbox(root) === 'off')
      return [found('warning', "It is off, so the agent's code runs with your rights. Do that only in a container.")];
    try {
      await new BubblewrapExecutor(withTrustedPath(env, root)).check();
    } catch (error) {
      if (await needsSandbox(root)) throw error;
      return [found('absent', messageOf(error))];
    }
    const exposed =
      "Runthrough is installed in this project, where an agent's shell can change it. Run agents with a global install.";
    return [
      found('ok', 'bubblewrap works'),
      ...(isWithin(join(root, 'node_modules'), packageRoot()) ? [found('warning', exposed)] : []),
    ];
  });
}

async function needsSandbox(root: string): Promise<boolean> {
  const own = projectWorkflows(root);
  const needs = async (name: string): Promise<boolean> => {
    const { commands, phases } = (await loadWorkflow(name, { root })).workflow;
    return Object.keys(commands).length > 0 || phases.some(hasShell);
  };
  // A workflow that does not load is reported by the check of workflows.
  const all = (own.length > 0 ? own : ['delivery']).map((name) => needs(name).catch(() => false));
  return (await Promise.all(all)).includes(true);
}
