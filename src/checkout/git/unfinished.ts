// The states in which a checkout does not hold the work that a run is about.
import { join } from 'node:path';
import { entryAt, readIfFile } from '../../base/fs/files.js';
import type { GitLayout } from './layout.js';
import { readBranch, readRef } from './refs.js';

const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

/** The git command that has stopped halfway, if one has. */
function unfinishedOperation({ gitDir }: GitLayout): string | undefined {
  return Object.entries(OPERATIONS).find(([file]) => entryAt(join(gitDir, file)))?.[1];
}

/** Why the checkout is not on a branch's work. A new name for the same commit, as from `git switch -c`, is no reason. */
export function whyNotOn(layout: GitLayout, branch: string | undefined): string | undefined {
  const operation = unfinishedOperation(layout);
  if (operation)
    return `A ${operation} is unfinished. A person must end it, with "git ${operation} --continue" or "--abort".`;
  const now = readBranch(layout);
  if (branch === undefined || now === undefined || now === branch) return undefined;
  if (now !== null && (!readRef(layout, `refs/heads/${branch}`) || wasBranchedFrom(layout, now, branch)))
    return undefined;
  const present = now === null ? 'No branch' : `The branch ${now}`;
  return `${present} is checked out, and the run's work is on ${branch}. A person must run "git switch ${branch}".`;
}

function wasBranchedFrom({ gitDir }: GitLayout, branch: string, origin: string): boolean {
  const log = readIfFile(join(gitDir, 'logs/HEAD'))?.toString() ?? '';
  let related = new Set([origin]);
  for (const [, before, after, from = '', to = ''] of log.matchAll(
    /^(\w+) (\w+) .*\tcheckout: moving from (\S+) to (\S+)$/gm,
  ))
    if (to === origin) related = new Set([origin]);
    else if (before === after && related.has(from)) related.add(to);
  return related.has(branch);
}
