// Makes commits in the person's name, signed if their settings say so.
import { messageOf, RunthroughError } from '../../base/errors.js';
import { git } from '../../base/process/git.js';

type Checkout = { root: string; env: NodeJS.ProcessEnv };

/** Runs a git command that makes a commit. Where git has no name for the person, Runthrough's is used. */
export async function gitCommit({ root, env }: Checkout, args: string[]): Promise<string> {
  const isNamed = await git(root, ['var', 'GIT_COMMITTER_IDENT'], env).catch(() => '');
  const identity = isNamed ? [] : ['-c', 'user.name=Runthrough', '-c', 'user.email=runthrough@localhost'];
  return git(root, [...identity, '--literal-pathspecs', ...args], env).catch((error) => {
    const lines = messageOf(error).split('\n');
    const cause = lines.filter((line) => /^(error|fatal|gpg):/.test(line)).join('\n');
    if (!/\b(gpg|sign|signing\w*|ssh-keygen|public key)\b/i.test(cause)) throw error;
    const remedy = 'Unlock your key, or turn commit.gpgSign off for this repository. The next command then commits.';
    throw new RunthroughError(
      'storage',
      `git could not sign the commit, so nothing was committed. ${remedy}\n${cause}`,
    );
  });
}

/** Makes a commit of a tree, and returns its id. It moves no branch. */
export async function commitTree(
  checkout: Checkout,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const setting = await git(checkout.root, ['config', '--bool', 'commit.gpgSign'], checkout.env, {
    mayFindNothing: true,
  });
  const flags = [...(setting.trim() === 'true' ? ['-S'] : []), ...parents.flatMap((parent) => ['-p', parent])];
  return (await gitCommit(checkout, ['commit-tree', ...flags, '-m', message, tree])).trim();
}
