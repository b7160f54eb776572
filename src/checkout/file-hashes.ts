import { createHash, type Hash } from 'node:crypto';
import { readSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { systemCode } from '../base/errors.js';
import { entryAt, walk, withFile } from '../base/fs/files.js';
import { INTERNAL_FOLDERS, linkTarget } from '../base/fs/paths.js';
import { git, headCommit, inRepository } from '../base/process/git.js';
import { offline, withoutFilters } from './git/safe-environment.js';

/** A file that changed more recently than this may change again within the same tick of its clock. */
const SETTLED_MS = 2000;
const MOST_REMEMBERED = 500_000;
const buffer = Buffer.allocUnsafe(2 ** 16);
const remembered = new Map<string, { stamp: string; hash: string }>();

/** The files that git tracks or does not ignore, from a folder. Outside a repository: all of them. */
export async function unignoredFiles(folder: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  return (await unignored(folder, env)).paths;
}

/** Those files, and the folders that git lists as one entry: submodules, checked out or not, and nested repositories. */
export async function unignored(
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<{ paths: string[]; nested: string[] }> {
  if (!inRepository(folder, env))
    return { paths: [...walk(folder, (name) => !INTERNAL_FOLDERS.includes(name))], nested: [] };
  const listed = await git(folder, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], env);
  const paths: string[] = [];
  const nested: string[] = [];
  for (const path of new Set(listed.split('\0').filter(Boolean).sort())) {
    const inner = path.replace(/\/$/, '');
    const isNested = entryAt(join(folder, inner))?.isDirectory();
    if (isNested) nested.push(inner);
    if (!isNested || !entryAt(join(folder, inner, '.git'))) {
      paths.push(path);
      continue;
    }
    await addNested(folder, inner, env, { paths, nested });
  }
  return { paths, nested };
}

/** Adds what the repository at `inner` holds to a listing of `folder`. */
export async function addNested(
  folder: string,
  inner: string,
  env: NodeJS.ProcessEnv,
  into: { paths: string[]; nested: string[] },
): Promise<void> {
  const below = await unignored(join(folder, inner), offline(env));
  for (const file of below.paths) into.paths.push(`${inner}/${file}`);
  for (const one of below.nested) into.nested.push(`${inner}/${one}`);
}

/** The commit of a submodule, checked out or not, or of a nested repository. A `+` follows if its files differ from that. */
export async function commitAt(folder: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (entryAt(join(folder, '.git'))) {
    const status = ['--no-optional-locks', 'status', '--porcelain', '-unormal', '--ignore-submodules=dirty'];
    const changes = await git(folder, status, await withoutFilters(folder, offline(env), 'untrusted'));
    return `${(await headCommit(folder, offline(env))) ?? ''}${changes && '+'}`;
  }
  const staged = await git(
    dirname(folder),
    ['--literal-pathspecs', 'ls-files', '--stage', '--', basename(folder)],
    env,
  );
  return /^160000 (\w+)/.exec(staged)?.[1];
}

/** Covers what git would: the bytes, the executable bit, and a link's target. Undefined if there is no file. */
export function hashOf(file: string): string | undefined {
  const stats = entryAt(file);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile()) return `link ${linkTarget(file)}`;
  // No program can set a file's change time, so an equal stamp means equal bytes.
  const stamp = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  const known = remembered.get(file);
  if (known?.stamp === stamp) return known.hash;
  const hash = readHash(file, stats);
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  if (Date.now() - stats.ctimeMs > SETTLED_MS) remembered.set(file, { stamp, hash });
  return hash;
}

/** The hash that a file would have with these bytes in it. */
export function hashWith(file: string, bytes: Buffer): string {
  return begin(entryAt(file)).update(bytes).digest('hex');
}

function begin(stats: Stats | undefined): Hash {
  return createHash('sha256').update(stats && stats.mode & 0o100 ? 'x' : '-');
}

function readHash(file: string, stats: Stats): string {
  const hash = begin(stats);
  try {
    withFile(file, 'r', (fd) => {
      for (let count = readSync(fd, buffer); count > 0; count = readSync(fd, buffer))
        hash.update(buffer.subarray(0, count));
    });
  } catch (error) {
    return `unreadable ${systemCode(error)} ${stats.size} ${stats.mtimeMs}`;
  }
  return hash.digest('hex');
}
