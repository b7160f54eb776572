import { RunthroughError } from '../../../base/errors.js';
import { displayPath } from '../../../base/fs/paths.js';
import { readIssue } from '../../../github/issue.js';
import { checkAccess } from '../../../github/permissions.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { shippedNameOf } from '../../../workflow/load/locate.js';
import { projectReviewers } from '../../../workflow/load/project-file.js';
import { describeCommand } from '../../../workflow/workflow.js';
import type { Invocation } from '../../invocation.js';
import { quoted, styled, warning } from '../../output.js';
import { projectRuntime } from '../../shared/open-run.js';
import { projectWorkflowNamed } from '../../shared/project-workflows.js';
import { reportResult } from '../../shared/report-result.js';
import { startWarnings } from '../../shared/start-warnings.js';
import { loadWorkflowArgument } from '../../shared/workflow-argument.js';

const WORKTREE_NOTE =
  'The worktree has no ignored files, such as node_modules or .venv. Set commands.setup and worktree.copy, or leave that to the agent.';

/** Starts a run, and warns of what would make it fail later. */
export function start(invocation: Invocation<'start'>): Promise<number> {
  return invocation.out.whileWorking((onProgress) => startRun(invocation, projectRuntime(onProgress)));
}

async function startRun(
  { args: [name, description], options, out }: Invocation<'start'>,
  runtime: Runtime,
): Promise<number> {
  if (description === undefined && options.issue === undefined)
    throw new RunthroughError('usage', 'TASK is missing. Give it after the workflow, or name an issue with --issue.');
  const { workflow, file } = await loadWorkflowArgument(name, out);
  const by = await runtime.personAtTerminal();
  const { id, tier, skip, refactor, queue, input: inputs } = options;
  const issue = options.issue === undefined ? undefined : await readIssue(options.issue, process.env);
  if (issue && projectReviewers(runtime.root).length === 0)
    out.warn([
      warning('comments on the issue will be ignored. List GitHub logins under "reviewers" in runthrough.yaml.'),
    ]);
  if (issue)
    out.warn(
      (
        await checkAccess(issue.ticket, workflow, { env: process.env, hasPullRequest: !!(options.worktree || queue) })
      ).map(warning),
    );
  const copy = shippedNameOf(file) && projectWorkflowNamed(runtime.root, workflow.name);
  if (copy)
    out.warn([warning(`this is the shipped ${workflow.name}. To start your copy, name it: ${displayPath(copy)}`)]);
  const task = [issue?.task, description].filter((part) => part !== undefined).join('\n\n');
  const result = await runtime.start(workflow, {
    task,
    by,
    id,
    tier,
    skip,
    inputs,
    worktree: options.worktree,
    queue,
    refactor,
    ticket: issue?.ticket,
  });
  const worktree = result.outcome === 'accepted' && runtime.handle(result.id).latest.state.worktree;
  const commands = Object.entries(workflow.commands).map(([key, command]) => `${key} is "${describeCommand(command)}"`);
  if (result.outcome === 'accepted' && commands.length > 0) {
    const note = `For all of this run, ${commands.join(', ')}. To use another, set it in runthrough.yaml and repin.`;
    out.print(
      [note, ...(worktree && !workflow.commands.setup ? [WORKTREE_NOTE] : [])].map((text) => styled('dim', text)),
    );
  }
  out.print((result.notices ?? []).flatMap(({ title, body }) => [styled('bold', title), ...quoted(body)]));
  if (result.outcome === 'accepted') out.warn((await startWarnings(runtime, result.id)).map(warning));
  return reportResult(out, runtime, result.id, result);
}
