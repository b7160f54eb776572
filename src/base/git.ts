import { messageOf, RunthroughError } from './errors.js';
import { field } from './json.js';
import { withTrustedPath } from './on-path.js';
import { findUp } from './paths.js';

/** Git runs outside the sandbox, and these settings could make it start a program that an agent wrote. */
export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

interface GitOptions {
  input?: string;
  /** For `grep`, `check-ignore` and `config`, which exit with 1 when they find nothing. */
  mayFindNothing?: boolean;
}

/** Runs git in a folder and returns what it printed. */
export async function git(cwd: string, args: string[], env: NodeJS.ProcessEnv, options?: GitOptions): Promise<string> {
  return (await gitBytes(cwd, args, env, options)).toString();
}

export async function gitBytes(
  cwd: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  { input, mayFindNothing }: GitOptions = {},
): Promise<Buffer> {
  const { execFileSync } = await import('node:child_process');
  try {
    const options = { cwd, env: withTrustedPath(env, cwd), input, maxBuffer: 2 ** 31, stdio: 'pipe' } as const;
    return execFileSync('git', [...NO_HOOKS, ...args], options);
  } catch (error) {
    if (mayFindNothing && field(error, 'status') === 1) return Buffer.of();
    const advice = 'Check that git is installed and that "git status" works there.';
    const said = messageOf(error).replace(`${NO_HOOKS.join(' ')} `, '');
    throw new RunthroughError('storage', `git failed in ${cwd}. ${advice}\n${said.trim()}`);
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
