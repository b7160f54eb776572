// The git commands that reach origin, with the person's own login.
import { RunthroughError } from '../../base/errors.js';
import { git } from '../../base/process/git.js';

type Checkout = { root: string; env: NodeJS.ProcessEnv };

const SECONDS = 300;

/** Runs such a command. It asks nobody for a password, and runs no hook, which could be an agent's. */
export function gitOnline({ root, env }: Checkout, args: string[]): Promise<string> {
  return git(root, args, { ...env, GIT_TERMINAL_PROMPT: '0' }, { timeoutSeconds: SECONDS }).catch((error: Error) => {
    const said = error.message.split('\n').slice(2).join('\n').trim().slice(-600) || error.message;
    throw new RunthroughError('service', `"git ${args[0]}" failed: ${said}`);
  });
}

/** Fetches origin, if there is one, with a branch that a clone of a single branch would leave out. */
export async function fetchOrigin(checkout: Checkout, branch?: string): Promise<void> {
  const { root, env } = checkout;
  if (!(await git(root, ['config', 'remote.origin.url'], env, { mayFindNothing: true }))) return;
  const fetch = ['fetch', '--quiet', '--no-recurse-submodules', 'origin'];
  await gitOnline(checkout, fetch);
  // Origin may have neither that branch nor a default one.
  const optional = [['remote', 'set-head', 'origin', '--auto']];
  if (branch) optional.push([...fetch, `+refs/heads/${branch}:refs/remotes/origin/${branch}`]);
  for (const args of optional) await gitOnline(checkout, args).catch(() => {});
}

/** Whether a file at the top of the repository, which can name another server, differs from a commit. */
export async function differsFrom({ root, env }: Checkout, commit: string, name: string): Promise<boolean> {
  const others = await git(root, ['ls-files', '--others', '--', `:/${name}`], env);
  return others !== '' || (await git(root, ['diff', '--name-only', commit, '--', `:/${name}`], env)) !== '';
}

/** Pushes a branch, never by force. No hook runs, so its LFS objects are sent first. */
export async function pushBranch(checkout: Checkout, branch: string, base: string): Promise<void> {
  const { root, env } = checkout;
  const ref = `refs/heads/${branch}`;
  const grep = ['grep', '--files-with-matches', 'filter=lfs', ref, '--', ':(top,glob)**/.gitattributes'];
  if (await git(root, grep, env, { mayFindNothing: true })) {
    if (await differsFrom(checkout, base, '.lfsconfig'))
      throw new RunthroughError(
        'service',
        'The run has changed .lfsconfig, which says where files are sent. Check it, and push by hand.',
      );
    await gitOnline(checkout, ['lfs', 'push', 'origin', branch]);
  }
  await gitOnline(checkout, ['push', '--quiet', 'origin', `${ref}:${ref}`]);
}
