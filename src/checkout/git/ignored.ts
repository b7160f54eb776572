import { git, inRepository } from '../../base/process/git.js';

/** Those of the paths that git ignores. They need not exist. One that ends in `/` is taken for a folder. */
export async function ignoredAmong(
  { root, env }: { root: string; env: NodeJS.ProcessEnv },
  paths: string[],
): Promise<Set<string>> {
  if (paths.length === 0 || !inRepository(root, env)) return new Set();
  // The "./" keeps git from reading a leading colon as pathspec magic.
  const input = paths.map((path) => `./${path}\0`).join('');
  // With the index, git fails on a path inside a submodule. Without it, a tracked file can match an ignore rule.
  const listed = await git(root, ['check-ignore', '--stdin', '-z', '--no-index'], env, { input, mayFindNothing: true });
  const matched = listed.split('\0').flatMap((path) => path.slice(2) || []);
  if (matched.length === 0) return new Set();
  const tracked = new Set(
    (await git(root, ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard'], env)).split('\0'),
  );
  return new Set(matched.filter((path) => !tracked.has(path)));
}
