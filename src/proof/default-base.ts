import { RunthroughError } from '../base/errors.js';
import { defaultBranch, shortName } from '../checkout/git/refs.js';
import type { GitRepository } from '../checkout/git/repository.js';

const NO_COMMIT =
  'This repository has no commit, so there is nothing to compare with. Commit the project as it was before the change.';
const DEEPEN =
  'This is a shallow clone. Run "git fetch --unshallow" (in GitHub Actions, give the checkout "fetch-depth: 0"), or pass --base.';

/** The commit that a change is against: the one that is named, or else where HEAD left the default branch. */
export async function baseOf(
  repository: GitRepository,
  named: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const head = await repository.resolve('HEAD^{commit}');
  if (!head) throw new RunthroughError('usage', NO_COMMIT);
  const isShallow = (await repository.git(['rev-parse', '--is-shallow-repository'])).trim() === 'true';
  if (named !== undefined) {
    const commit = await repository.resolve(`${named}^{commit}`);
    if (commit) return commit;
    const remedy = isShallow ? DEEPEN : 'Give a branch, a tag or a commit.';
    throw new RunthroughError('usage', `There is no commit "${named}" here. ${remedy}`);
  }
  const branch = await defaultBranch(repository, env);
  const base = branch && (await repository.git(['merge-base', branch, head], { mayFindNothing: true })).trim();
  if (base) return base;
  if (isShallow) throw new RunthroughError('usage', `The commit at which this branch began is missing. ${DEEPEN}`);
  if (!branch) return head;
  throw new RunthroughError('usage', `HEAD shares no commit with ${shortName(branch)}. Pass --base.`);
}
