import { execFileSync } from 'node:child_process';

const WHO = { NAME: 'lead', EMAIL: 'lead@localhost', DATE: '2026-01-01T00:00:00Z' };

/** Nothing of this machine but PATH. A commit that is made with it has the same hash everywhere. */
export const STEADY_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  ...Object.fromEntries(
    ['AUTHOR', 'COMMITTER'].flatMap((role) => Object.entries(WHO).map(([key, value]) => [`GIT_${role}_${key}`, value])),
  ),
};

/** One repository cannot hold another, so a stored project's first commit is made anew. */
export function beginHistory(cwd, files = 'workflow.yaml runthrough.yaml') {
  const steps = ['init --initial-branch main', 'config user.name lead', `add ${files}`, 'commit -m Begin'];
  for (const step of steps) execFileSync('git', step.split(' '), { cwd, env: STEADY_ENV, stdio: 'pipe' });
}
