import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { withSlashes } from '../../base/fs/paths.js';
import { field, listAt, textAt, tryParseJson } from '../../base/json.js';
import { runProcess } from '../../base/process/run.js';
import type { InputChoice, RunLauncher, StartRequest, WorkflowChoice } from '../../review/server/agents.js';
import type { Runtime } from '../../runtime/runtime.js';
import { openWorkflow } from '../../workflow/load/extends.js';
import { shippedFolder, shippedNames, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { projectAgentSettings } from '../../workflow/load/project-file.js';
import { AGENT_NAMES } from '../../workflow/settings/agent-settings.js';
import { NO_AGENT, type Workflow } from '../../workflow/workflow.js';
import type { Output } from '../output.js';
import { topWorkflows } from './project-workflows.js';
import { questionWorkflow } from './sql-question.js';
import { defaultWorkspaceFile } from './sql-workspace.js';
import { startWarnings } from './start-warnings.js';
import { supervisorOptions } from './supervision.js';
import { loadWorkflowArgument } from './workflow-argument.js';

/** The longest that a timer can wait. */
const MAX_SECONDS = 2_000_000;
const GRACE_SECONDS = 10;

type Offer = WorkflowChoice & { folder: string };

/** Starts runs for the review page as `start` and `sql ask` do, and supervises each in a `run` process of its own. */
export function pageLauncher(runtime: Runtime, out: Output): RunLauncher {
  const { root } = runtime;
  const { agent, roles } = projectAgentSettings(root);
  if (agent === undefined && !Object.values(roles).some((choice) => choice.agent !== undefined))
    throw new RunthroughError(
      'usage',
      `--run-agents needs "agent" in runthrough.yaml: one of ${AGENT_NAMES.join(', ')}.`,
    );
  // Each supervised run listens for this process's signals.
  process.setMaxListeners(0);
  return {
    workflows: () => offers(root).map(({ folder: _, ...choice }) => choice),
    async start(request, by) {
      const workflow = await workflowFor(runtime, request, out);
      const first = workflow.phases.find(({ role }) => role !== NO_AGENT);
      if (first) await supervisorOptions(root, {}).resolveAgent(first.role);
      const { task, tier, inputs, worktree } = request;
      const result = await runtime.start(workflow, { task, by, tier, inputs, worktree });
      const warnings = result.outcome === 'accepted' ? await startWarnings(runtime, result.id) : [];
      return {
        ...result,
        notices: [...(result.notices ?? []), ...warnings.map((body) => ({ title: 'Warning', body }))],
      };
    },
    supervise: (id, signal) => supervise(root, id, signal),
  };
}

/** The project's own workflows, and then the shipped ones. Files are only parsed, so no extension's code runs. */
function offers(root: string): Offer[] {
  const own = topWorkflows(root).map((folder) => [`./${withSlashes(relative(root, folder))}`, folder] as const);
  const shipped = shippedNames().map((name) => [name, shippedFolder(name) ?? ''] as const);
  const hasWorkspace = existsSync(defaultWorkspaceFile(root));
  const all = [...own, ...shipped].map(([id, folder]): Offer => {
    const raw = parsed(join(folder, WORKFLOW_FILE));
    const defaultTier = field(raw, 'default_tier');
    return {
      id,
      name: id.startsWith('./') ? `${textAt(raw, 'name') || basename(folder)} (this project's)` : id,
      folder,
      tiers: Object.keys(Object(field(raw, 'tiers'))),
      defaultTier: defaultTier === undefined ? undefined : String(defaultTier),
      inputs: Object.entries(Object(field(raw, 'inputs'))).map(inputChoice),
      isQuestion: [field(raw, 'uses')].flat().includes('sql'),
    };
  });
  const rank = ({ id, isQuestion }: Offer): number =>
    id.startsWith('./') ? 0 : isQuestion && hasWorkspace ? 1 : id === 'delivery' ? 2 : 3;
  return all.sort((a, b) => rank(a) - rank(b));
}

function inputChoice([name, input]: [string, unknown]): InputChoice {
  const values = textAt(input, 'type') === 'boolean' ? ['true', 'false'] : listAt(input, 'values').map(String);
  return {
    name,
    description: textAt(input, 'description') || undefined,
    values: values.length > 0 ? values : undefined,
    isRequired: field(input, 'default') === undefined,
  };
}

function parsed(file: string): unknown {
  try {
    return openWorkflow(file).raw();
  } catch {
    // Starting it will report its errors.
    return undefined;
  }
}

async function workflowFor(runtime: Runtime, { workflow: id, from }: StartRequest, out: Output): Promise<Workflow> {
  const all = offers(runtime.root);
  const source = from === undefined ? undefined : (await runtime.handle(from).read()).workflow.source;
  const offer =
    from === undefined
      ? all.find((one) => one.id === id)
      : (all.find(({ folder }) => source && folder === resolve(runtime.root, dirname(source))) ??
        all.find(({ isQuestion }) => isQuestion));
  if (!offer) throw new RunthroughError('usage', `"workflow" must be one of: ${all.map((one) => one.id).join(', ')}.`);
  if (offer.isQuestion || from !== undefined) return questionWorkflow(runtime, { workflow: offer.folder, from }, out);
  return (await loadWorkflowArgument(offer.folder, out)).workflow;
}

/** A process of its own can be stopped whatever it is doing, and cannot hold up the server. */
async function supervise(root: string, id: string, signal: AbortSignal): Promise<string | undefined> {
  let printed = '';
  const result = await runProcess({
    argv: [process.execPath, join(packageRoot(), 'dist/cli.cjs'), 'run', id, '--wait', '--json'],
    cwd: root,
    env: { ...process.env, RUNTHROUGH_REVIEW_TOKEN: undefined },
    timeoutSeconds: MAX_SECONDS,
    graceSeconds: GRACE_SECONDS,
    signal,
    onStdout: (text) => {
      printed += text;
    },
  });
  if (signal.aborted) return undefined;
  const report = tryParseJson(printed);
  if (report !== undefined)
    return textAt(report, 'error', 'message') || textAt(report, 'stopped', 'message') || undefined;
  return `The supervisor ${'error' in result ? result.error : `exited ${result.exit}`}. ${result.output.slice(-2000)}`;
}
