import { RunthroughError } from '../base/errors.js';
import type { Ticket } from '../engine/entries.js';
import { labelsOf, type Workflow } from '../workflow/workflow.js';
import { GitHubClient, GitHubError } from './client.js';

const LABEL_CHARACTERS = 50;

/** Throws if GitHub would refuse what a run must do there. Resolves to warnings about what it can do without. */
export async function checkAccess(
  { repository, number }: Ticket,
  workflow: Workflow,
  { env, hasPullRequest }: { env: NodeJS.ProcessEnv; hasPullRequest: boolean },
): Promise<string[]> {
  const long = labelsOf(workflow).find((label) => [...label].length > LABEL_CHARACTERS);
  if (long)
    throw new RunthroughError(
      'usage',
      `GitHub allows ${LABEL_CHARACTERS} characters in a label, and "${long}" has more. Shorten label_prefix, or give that phase a "label".`,
    );
  const client = new GitHubClient(env);
  const repo = `/repos/${repository}`;
  const isRefused = (request: Promise<unknown>): Promise<boolean> =>
    request.then(
      () => false,
      (error) => error instanceof GitHubError && (error.status === 403 || error.status === 404),
    );
  // No route lists a token's permissions. An empty request is refused as invalid if it is allowed, and makes nothing.
  const probes: [string, () => Promise<unknown>][] = [
    ['Issues: write', () => client.send('POST', `${repo}/issues/${number}/comments`, {})],
    ['Pull requests: write', () => client.send('POST', `${repo}/pulls`, {})],
    ['Contents: read', () => client.get(`${repo}/commits?per_page=1`)],
  ];
  const missing: string[] = [];
  for (const [name, probe] of probes.slice(0, hasPullRequest ? undefined : 1))
    if (await isRefused(probe())) missing.push(name);
  if (missing.length > 0)
    throw new RunthroughError(
      'service',
      `The token lacks these permissions on ${repository}, so nothing was started: ${missing.join(', ')}.`,
    );
  const seesChecks = !hasPullRequest || !(await isRefused(client.get(`${repo}/actions/runs?per_page=1`)));
  return seesChecks ? [] : ['the token lacks "Actions: read", so the run will not see failed jobs.'];
}
