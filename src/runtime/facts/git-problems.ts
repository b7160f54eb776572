import { join } from 'node:path';
import { readIfFile } from '../../base/fs/files.js';
import { commitAt } from '../../checkout/file-hashes.js';
import type { GitCheckout } from '../../checkout/git/git-checkout.js';
import { whyNotOn } from '../../checkout/git/unfinished.js';
import type { Run } from '../../engine/commands.js';
import { lastWriter } from '../../engine/handlers/transitions.js';

const MARKERS = /^<{7} .*^={7}\r?$.*^>{7} /ms;

/** Each reason why the checkout's files cannot count as the run's work. `branch` is the one that must be checked out. */
export async function gitProblems(run: Run, checkout: GitCheckout, branch: string | undefined): Promise<string[]> {
  const { conflicts } = run.state;
  const state = whyNotOn(checkout.layout, branch);
  const problems = state ? [state] : [];
  // Until a phase may write, the project's files are no part of the work.
  if (!lastWriter(run)) return problems;
  const { repository, unmerged, submodules } = await checkout.scan();
  const { root, prefix, env } = repository;
  for (const path of repository.inFolder(unmerged))
    problems.push(`${path} has a conflict that git counts as unresolved. A person must resolve it, and "git add" it.`);
  for (const path of conflicts)
    if (MARKERS.test(readIfFile(join(root, prefix, path))?.toString() ?? ''))
      problems.push(`${path} still has conflict markers. Make it do what both sides meant, and remove them.`);
  for (const path of repository.inFolder(submodules))
    if ((await commitAt(join(root, prefix, path), env))?.endsWith('+'))
      problems.push(
        `The submodule ${path} has changes that no commit holds. Undo them, or have a person commit them there.`,
      );
  return problems;
}
