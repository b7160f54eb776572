import { RunthroughError } from '../errors.js';
import { findUp } from '../fs/paths.js';
import { withTrustedPath } from './which.js';

/** Git runs outside the sandbox, and these settings could make it start a program that an agent wrote. */
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false'];

/** Git sets these for its hooks and aliases, and each would send a command to another repository or index. */
export const REPOSITORY_VARIABLES = [
  'GIT_DIR',
  'GIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_COMMON_DIR',
  'GIT_OBJECT_DIRECTORY',
  'GIT_PREFIX',
];

/** An environment in which git finds its repository from the folder that it runs in. */
export function withoutRepository(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  if (REPOSITORY_VARIABLES.every((name) => env[name] === undefined)) return env;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.includes(name)));
}

/** What a call of git takes, beside its arguments. */
export interface GitOptions {
  input?: string | Buffer;
  /** For `grep`, `check-ignore` and `config`, which exit with 1 when they find nothing. */
  mayFindNothing?: boolean;
  /** For `merge-tree`, which prints its result and exits with 1 at a conflict. */
  mayConflict?: boolean;
  /** Default 600, which leaves time to check out a large repository. */
  timeoutSeconds?: number;
  /** Git is stopped once it has printed more than these bytes, and the call fails with this message. */
  limit?: { bytes: number; message: string };
}

/** Runs git in a folder and returns what it printed. */
export async function git(cwd: string, args: string[], env: NodeJS.ProcessEnv, options?: GitOptions): Promise<string> {
  return (await gitBytes(cwd, args, env, options)).toString();
}

/** As `git`, for output that need not be text. */
export async function gitBytes(
  cwd: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  { input, mayFindNothing, mayConflict, timeoutSeconds = 600, limit }: GitOptions = {},
): Promise<Buffer> {
  const { execFile } = await import('node:child_process');
  const options = {
    cwd,
    env: withTrustedPath(env, cwd),
    maxBuffer: limit?.bytes ?? 2 ** 31,
    encoding: 'buffer',
    timeout: timeoutSeconds * 1000,
  } as const;
  return new Promise((resolve, reject) => {
    const child = execFile('git', [...NO_HOOKS, ...args], options, (error, stdout) => {
      if (!error || (mayConflict && error.code === 1)) return resolve(stdout);
      if (mayFindNothing && error.code === 1) return resolve(Buffer.of());
      if (limit && error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        return reject(new RunthroughError('usage', limit.message));
      const advice = 'Check that git is installed and that "git status" works there.';
      const output = error.message.replace(`${NO_HOOKS.join(' ')} `, '').trim();
      const what = error.killed ? `timed out after ${timeoutSeconds} s` : 'failed';
      reject(new RunthroughError('storage', `git ${what} in ${cwd}. ${advice}\n${output}`));
    });
    // If git ends before it has read its input, its exit code says why.
    child.stdin?.on('error', () => {}).end(input);
  });
}

/** Whether a folder, or one above it, has a `.git`. */
export function inRepository(folder: string, env: NodeJS.ProcessEnv): boolean {
  return findUp(folder, ['.git'], env.GIT_CEILING_DIRECTORIES) !== undefined;
}

/** The commit that is checked out, if there is a repository and it has one. */
export async function headCommit(folder: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (!inRepository(folder, env)) return undefined;
  return (await git(folder, ['rev-list', '-1', '--ignore-missing', 'HEAD', '--'], env)).trim() || undefined;
}
