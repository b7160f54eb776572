import { RunthroughError } from '../../base/errors.js';
import { readIssue } from '../../review/github/issue.js';
import { personAtTerminal } from '../../runtime/person.js';
import { projectReviewers } from '../../workflow/project-file.js';
import type { Invocation } from '../invocation.js';
import { projectRuntime } from '../open-run.js';
import { styled } from '../output.js';
import { reportResult } from '../report-result.js';
import { workflowArgument } from '../workflow-argument.js';

export default async function start({ args: [name, words], flags, out }: Invocation): Promise<number> {
  if (words === undefined && flags.issue === undefined)
    throw new RunthroughError('usage', 'TASK is missing. Give it after the workflow, or name an issue with --issue.');
  const { workflow } = await workflowArgument(name, out);
  const runtime = projectRuntime();
  const by = await personAtTerminal(runtime.root);
  const { id, tier, skip, worktree } = flags;
  const issue = flags.issue === undefined ? undefined : await readIssue(flags.issue, process.env);
  if (issue && projectReviewers(runtime.root).length === 0)
    out.warn([
      [
        styled('yellow', 'Warning: '),
        'no comment will count. List GitHub logins under "reviewers" in runthrough.yaml.',
      ],
    ]);
  const task = [issue?.task, words].filter((part) => part !== undefined).join('\n\n');
  const result = await runtime.start(workflow, { task, by, id, tier, skip, worktree, ticket: issue?.ticket });
  const commands = Object.entries(workflow.commands).map(([key, { argv }]) => `${key} is "${argv.join(' ')}"`);
  if (result.outcome === 'accepted' && commands.length > 0) {
    out.say([
      styled(
        'dim',
        `For all of this run, ${commands.join(', ')}. To use another, set it in runthrough.yaml and start again.`,
      ),
    ]);
  }
  return reportResult(out, runtime, result.id, result);
}
