// Reads refs from git's files, because starting git would slow the commands that are typed most.
import { join } from 'node:path';
import { readIfFile } from '../../base/fs/files.js';
import type { GitLayout } from './layout.js';
import type { GitRepository } from './repository.js';

const USUAL_BRANCHES = ['main', 'master', 'trunk', 'develop'];

const textOf = (file: string): string | undefined => readIfFile(file)?.toString().trim();

/** The commit that a ref names, as far as git's files show. A repository that keeps its refs in tables shows none. */
export function readRef(layout: GitLayout, name: string): string | undefined {
  const text = textOf(join(name === 'HEAD' ? layout.gitDir : layout.commonDir, name));
  if (text?.startsWith('ref: ')) return readRef(layout, text.slice(5));
  const packed = (): string[] => textOf(join(layout.commonDir, 'packed-refs'))?.split('\n') ?? [];
  return (
    text ??
    packed()
      .find((line) => line.endsWith(` ${name}`))
      ?.split(' ')[0]
  );
}

/** The branch that is checked out. It is null if none is, and undefined if git's files do not say. */
export function readBranch({ gitDir }: GitLayout): string | null | undefined {
  const branch = /^ref: refs\/heads\/(.*)/.exec(textOf(join(gitDir, 'HEAD')) ?? '')?.[1] ?? null;
  return branch === '.invalid' ? undefined : branch;
}

/** The refs that may be the default branch, likeliest first. `configured` is git's `init.defaultBranch`. */
export function defaultBranchCandidates(env: NodeJS.ProcessEnv, configured?: string): string[] {
  const names = env.GITHUB_BASE_REF
    ? [env.GITHUB_BASE_REF]
    : ['HEAD', ...(configured ? [configured] : []), ...USUAL_BRANCHES];
  return [...names.map((name) => `refs/remotes/origin/${name}`), ...names.map((name) => `refs/heads/${name}`)];
}

/** The ref of the default branch: origin's if there is one, and otherwise this repository's own. */
export async function defaultBranch(repository: GitRepository, env = repository.env): Promise<string | undefined> {
  const configured = (await repository.git(['config', 'init.defaultBranch'], { mayFindNothing: true })).trim();
  const refs = defaultBranchCandidates(env, configured);
  const listed = await repository.git(['for-each-ref', '--format=%(refname) %(symref)', ...refs]);
  const targets = new Map(listed.split('\n').map((line) => [line.split(' ')[0], line.split(' ')[1]]));
  const found = refs.find((ref) => targets.has(ref));
  return targets.get(found) || found;
}

/** A ref's name as people write it, such as "origin/main". */
export const shortName = (ref: string): string => ref.replace(/^refs\/\w+\//, '');
