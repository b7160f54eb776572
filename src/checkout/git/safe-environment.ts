// Git runs outside the sandbox, on files that an agent wrote.
import { git } from '../../base/process/git.js';

/** Other filters may be scripts of the project, or programs in its virtual environment, which an agent can change. */
const TRUSTED_FILTER = /^"?(\S*\/)?git-(lfs|crypt)"? [\w %-]*$/;

/** An agent may have written a nested repository's configuration, which can name a program that fetches missing objects. */
export const offline = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv => ({ ...env, GIT_ALLOW_PROTOCOL: 'none' });

/** An environment in which git has these settings too. */
export function withConfig(env: NodeJS.ProcessEnv, settings: Record<string, string>): NodeJS.ProcessEnv {
  const given = Number(env.GIT_CONFIG_COUNT ?? 0);
  const entries = Object.entries(settings);
  const variables = entries.flatMap(([key, value], at) => [
    [`GIT_CONFIG_KEY_${given + at}`, key],
    [`GIT_CONFIG_VALUE_${given + at}`, value],
  ]);
  return { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(given + entries.length) };
}

/** Turns off every filter but git-lfs and git-crypt. An `untrusted` repository's own configuration cannot name even those. */
export async function withoutFilters(
  folder: string,
  env: NodeJS.ProcessEnv,
  repository: 'trusted' | 'untrusted',
): Promise<NodeJS.ProcessEnv> {
  const args = ['config', '--show-scope', '-z', '--get-regexp', '^filter\\..*\\.(clean|smudge|process)$'];
  const listed = await git(folder, args, env, { mayFindNothing: true });
  const blanks = [...listed.matchAll(/(\w+)\0([^\0\n]*)\.\w+\n?([^\0]*)\0/g)].flatMap(
    ([, scope, filter, command = '']) => {
      const isOwn = repository === 'untrusted' && (scope === 'local' || scope === 'worktree');
      if (TRUSTED_FILTER.test(command) && !isOwn) return [];
      return ['clean', 'smudge', 'process', 'required'].map((key) => [`${filter}.${key}`, '']);
    },
  );
  return withConfig(env, Object.fromEntries(blanks));
}
