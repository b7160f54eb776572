// Merges commits and trees without touching the checkout.
import { RunthroughError } from '../../base/errors.js';
import { git } from '../../base/process/git.js';
import type { GitRepository } from './repository.js';
import { withConfig } from './safe-environment.js';

/** A commit that only serves a merge has the same id wherever it is made. */
const FIXED = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Runthrough'],
    [`GIT_${role}_EMAIL`, 'runthrough@localhost'],
    [`GIT_${role}_DATE`, '2000-01-01T00:00:00Z'],
  ]),
);

/** A merge's result. A file in conflict has markers in `tree`, and its path is from the top. */
export interface Merged {
  tree: string;
  conflicts: string[];
}

/** The best common ancestor of the first commit and the others, if there is one. */
export async function mergeBase(repository: GitRepository, ...commits: string[]): Promise<string | undefined> {
  return (await repository.git(['merge-base', ...commits], { mayFindNothing: true })).trim() || undefined;
}

/** Whether a commit is another one, or comes before it. False if the repository lacks either. */
export async function isAncestor(
  { root, env }: { root: string; env: NodeJS.ProcessEnv },
  earlier: string,
  later: string,
): Promise<boolean> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${earlier}^{commit}`];
  const commit = (await git(root, args, env, { mayFindNothing: true })).trim();
  return commit !== '' && !(await git(root, ['rev-list', '-1', '--ignore-missing', commit, `^${later}`, '--'], env));
}

/** A commit of a tree, for no branch. */
export async function scratchCommit(repository: GitRepository, tree: string, ...parents: string[]): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', '-m', 'Merged by Runthrough', ...parents.flatMap((one) => ['-p', one])];
  return (await repository.withEnv(FIXED).git([...args, `${tree}^{tree}`])).trim();
}

/** Merges two commits. A custom merge driver may be a script that an agent wrote, so git's own merge takes its place. */
export async function mergeCommits(repository: GitRepository, ours: string, theirs: string): Promise<Merged> {
  const listing = ['config', '--name-only', '--get-regexp', '^merge\\..*\\.driver$'];
  const drivers = (await repository.git(listing, { mayFindNothing: true })).split('\n').filter(Boolean);
  const plain = Object.fromEntries(drivers.map((key) => [key, 'git merge-file -L ours -L base -L theirs %A %O %B']));
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const output = await repository
    .withEnv(withConfig(repository.env, plain))
    .git(args, { mayConflict: true })
    .catch((error) => {
      if (!/usage: git merge-tree|unknown rev --write-tree/.test(String(error))) throw error;
      throw new RunthroughError('usage', "Moving a run's base needs git 2.38 or later. Upgrade git.");
    });
  const [tree = '', ...conflicts] = output.split('\0').filter(Boolean);
  if (!tree)
    throw new RunthroughError('storage', `git could not merge ${theirs}. Fetch the whole history, and try again.`);
  return { tree, conflicts };
}

/** A tree with the changes that lead from one commit to another. */
export async function rebaseTree(repository: GitRepository, tree: string, from: string, to: string): Promise<string> {
  return from === to ? tree : (await mergeTrees(repository, from, tree, to)).tree;
}

/** Merges what two trees have changed since a third. */
export async function mergeTrees(repository: GitRepository, from: string, tree: string, to: string): Promise<Merged> {
  const base = await scratchCommit(repository, from);
  const [ours, theirs] = [await scratchCommit(repository, tree, base), await scratchCommit(repository, to, base)];
  return mergeCommits(repository, ours, theirs);
}
