// The failed checks of a commit. A fine-grained token cannot read check runs, so Actions and statuses are read too.
import { listAt, numberAt, textAt } from '../base/json.js';
import { printable } from '../base/text/printable.js';
import type { PullRequestFeedback } from '../engine/commands.js';
import { type GitHubClient, GitHubError } from './client.js';

const FAILED = ['failure', 'error', 'timed_out', 'startup_failure'];
const LOG_CHARACTERS = 6000;
const MOST_CHECKS = 10;
/** Steps of our own Actions file that wait for a person, or for the run to end. No change to the code would help. */
const NOT_THE_AGENTS = /against its ledger|runthrough verify|^Prove the change exit code 3$/;

/** A failed check. `detail` is asked for only once. */
export type FailedCheck = Pick<PullRequestFeedback, 'id'> & { name: string; detail(): Promise<string | undefined> };

/** The checks that have failed on a commit. There are none while a job still runs, so that they go back together. */
export async function failedChecks(client: GitHubClient, repo: string, commit: string): Promise<FailedCheck[]> {
  const list = async (path: string, key: string): Promise<unknown[]> =>
    listAt(
      await client.get(`${repo}/${path}${path.includes('?') ? '&' : '?'}per_page=100`).catch(unlessForbidden),
      key,
    );
  const hasFailed = (one: unknown): boolean => FAILED.includes(textAt(one, 'conclusion') || textAt(one, 'state'));
  const runs = await list(`actions/runs?head_sha=${commit}`, 'workflow_runs');
  if (runs.some((run) => ['queued', 'in_progress'].includes(textAt(run, 'status')))) return [];

  const checks: FailedCheck[] = [];
  for (const run of runs.filter(hasFailed))
    for (const job of (await list(`actions/runs/${numberAt(run, 'id')}/jobs`, 'jobs')).filter(hasFailed)) {
      const step = textAt(listAt(job, 'steps').find(hasFailed), 'name');
      if (NOT_THE_AGENTS.test(step)) continue;
      const detail = async (): Promise<string | undefined> => {
        const log = endOf(
          (await client.text(`${repo}/actions/jobs/${numberAt(job, 'id')}/logs`).catch(unlessForbidden)) ?? '',
        );
        return NOT_THE_AGENTS.test(`${step} ${/exit code \d+(?=\.?$)/.exec(log)}`) ? undefined : log;
      };
      checks.push({
        id: `job-${numberAt(job, 'id')}`,
        name: [textAt(job, 'name'), step].filter(Boolean).join(': '),
        detail,
      });
    }
  const add = (kind: string, one: unknown, name: string, ...texts: string[]): void => {
    const detail = async (): Promise<string> => texts.filter(Boolean).join('\n').slice(0, LOG_CHARACTERS);
    checks.push({ id: `${kind}-${numberAt(one, 'id')}`, name, detail });
  };
  for (const run of (await list(`commits/${commit}/check-runs`, 'check_runs')).filter(hasFailed))
    if (textAt(run, 'app', 'slug') !== 'github-actions')
      add('check', run, textAt(run, 'name'), ...['title', 'summary', 'text'].map((key) => textAt(run, 'output', key)));
  for (const status of (await list(`commits/${commit}/status`, 'statuses')).filter(hasFailed))
    add('status', status, textAt(status, 'context'), textAt(status, 'description'), textAt(status, 'target_url'));
  return checks.slice(0, MOST_CHECKS);
}

function unlessForbidden(error: unknown): undefined {
  if (error instanceof GitHubError && [403, 404, 410].includes(error.status)) return undefined;
  throw error;
}

/** A job's log up to its last error, without times and colours. The steps after that only clean up. */
function endOf(log: string): string {
  const lines = log.split(/\r?\n/).map((line) => printable(line.replace(/^\ufeff?\d{4}-\S+Z /, '')));
  const last = lines.findLastIndex((line) => line.startsWith('##[error]'));
  return lines
    .slice(0, last < 0 ? undefined : last + 1)
    .join('\n')
    .trim()
    .slice(-LOG_CHARACTERS);
}
