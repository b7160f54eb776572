import { git, gitBytes } from '../../base/process/git.js';

type Repository = { root: string; env: NodeJS.ProcessEnv };

interface CommittedFile {
  /** From the folder that was asked about. */
  path: string;
  /** For a symbolic link, `bytes` is its target. */
  isLink: boolean;
  mode: number;
  bytes: Buffer;
}

/** The wanted files below a folder, as a commit holds them. */
export async function filesAtCommit(
  { root, env }: Repository,
  commit: string,
  isWanted: (path: string) => boolean,
): Promise<CommittedFile[]> {
  const listed = (await git(root, ['ls-tree', '-r', '-z', commit], env)).split('\0').flatMap((line) => {
    const [, kind, mode = '', blob, path = ''] = /^(100|120)(\d+) blob (\w+)\t(.*)$/s.exec(line) ?? [];
    return blob && isWanted(path) ? [{ isLink: kind === '120', mode: Number.parseInt(mode, 8), blob, path }] : [];
  });
  const contents = await readBlobs(
    { root, env },
    listed.map(({ blob }) => blob),
  );
  return listed.map(({ path, isLink, mode }, at) => ({ path, isLink, mode, bytes: contents[at] ?? Buffer.of() }));
}

/** The bytes of git objects, in one call. */
export async function readBlobs({ root, env }: Repository, ids: string[]): Promise<Buffer[]> {
  if (ids.length === 0) return [];
  const all = await gitBytes(root, ['cat-file', '--batch=%(objectsize)'], env, { input: `${ids.join('\n')}\n` });
  let at = 0;
  return ids.map(() => {
    const start = all.indexOf('\n', at) + 1;
    const end = start + Number(all.toString('latin1', at, start));
    at = end + 1;
    return all.subarray(start, end);
  });
}
