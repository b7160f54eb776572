import { messageOf, RunthroughError } from './errors.js';
import { findUp } from './paths.js';

/** Runs git in a folder and returns what it printed. */
export async function git(cwd: string, args: string[], env: NodeJS.ProcessEnv): Promise<string> {
  const { execFileSync } = await import('node:child_process');
  try {
    return execFileSync('git', args, { cwd, env, encoding: 'utf8', maxBuffer: 512 * 2 ** 20, stdio: 'pipe' });
  } catch (error) {
    const advice = 'Check that git is installed and that "git status" works there.';
    throw new RunthroughError('storage', `git failed in ${cwd}. ${advice}\n${messageOf(error).trim()}`);
  }
}

export function inRepository(folder: string, env: NodeJS.ProcessEnv): boolean {
  return findUp(folder, ['.git'], env.GIT_CEILING_DIRECTORIES) !== undefined;
}

/** The commit that is checked out, if there is a repository and it has one. */
export async function headCommit(folder: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (!inRepository(folder, env)) return undefined;
  return (await git(folder, ['rev-list', '-1', '--ignore-missing', 'HEAD', '--'], env)).trim() || undefined;
}
