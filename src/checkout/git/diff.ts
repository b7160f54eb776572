import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import type { CheckoutSnapshot } from '../types.js';
import type { GitRepository } from './repository.js';
import { SUBMODULE } from './trees.js';
import { addToIndex, type WorkingFiles } from './working-files.js';

const SETTINGS = ['-c', 'core.quotePath=false', '-c', `core.bigFileThreshold=${LIMITS.documentBytes}`];
const PLAIN = ['--no-color', '--no-ext-diff', '--no-textconv', '--relative', '--src-prefix=a/', '--dst-prefix=b/'];
const NESTED = 'A git repository of its own, whose files are not shown';

interface Comparison {
  /** The arguments that tell `git diff` what to compare. */
  sides: string[];
  /** Folders to leave out. */
  nested: string[];
  /** A file's content on the newer side. */
  read(path: string): Buffer | undefined | Promise<Buffer | undefined>;
}

/** The project against a commit or a tree, new files included. It adds no object; git only refreshes the time of one it has. */
export async function diffSince(
  files: WorkingFiles,
  base: string,
  artifactsFolderOf: (path: string) => string | undefined,
): Promise<string> {
  const { root, prefix } = files.repository;
  const isLeftOut = (path: string): boolean => artifactsFolderOf(path.slice(prefix.length)) !== undefined;
  const inner = files.inner.nested.filter((path) => entryAt(join(root, path, '.git')));
  const outermost = inner.filter((path) => !inner.some((other) => path.startsWith(`${other}/`)));
  const known = (
    await Promise.all(
      outermost.map((path) => files.repository.git(['--literal-pathspecs', 'ls-tree', base, '--', path])),
    )
  ).map((line) => line.startsWith(SUBMODULE));
  const nested = files.repository.inFolder(outermost.filter((_, at) => !known[at]));
  return files.repository.withTemporaryObjects((repository) =>
    files.withIndex({ repository, isLeftOut }, async (indexed) => {
      await addToIndex(
        indexed,
        outermost.filter((_, at) => known[at]),
      );
      const read = (path: string): Buffer | undefined => readDocument(join(root, prefix, path));
      const patch = await patchOf(indexed, { sides: ['--cached', base], nested, read }, artifactsFolderOf);
      return withinLimit(patch + nested.map((path) => notShown(path, NESTED)).join(''));
    }),
  );
}

/** A snapshot against a commit. Files that its tree does not hold are only named. */
export async function diffOfSnapshot(
  repository: GitRepository,
  base: string,
  { tree, files, repositories = [] }: CheckoutSnapshot & { tree: string },
  artifactsFolderOf: (path: string) => string | undefined,
): Promise<string> {
  const read = (path: string): Promise<Buffer | undefined> =>
    repository.bytes(['cat-file', 'blob', `${tree}:${repository.prefix}${path}`]).catch(() => undefined);
  const outside = files.filter(({ path }) => !repositories.some((inner) => path.startsWith(`${inner.path}/`)));
  const patch = await patchOf(repository, { sides: [base, tree], nested: [], read }, artifactsFolderOf);
  return withinLimit(
    patch + outside.map(({ path }) => notShown(path, 'Not shown, since it is secret or large')).join(''),
  );
}

async function patchOf(
  repository: GitRepository,
  { sides, nested, read }: Comparison,
  artifactsFolderOf: (path: string) => string | undefined,
): Promise<string> {
  const folder = join(repository.root, repository.prefix);
  const diff = (paths: string[], ...how: string[]): Promise<string> =>
    repository.git(['-C', folder, ...SETTINGS, 'diff', ...PLAIN, ...how, ...sides, '--', ...paths]);
  const without = (paths: string[]): string[] => paths.map((path) => `:(exclude,literal)${path}`);
  // Artifacts are left out: those of other runs too, which no agent of this one can write.
  const changed = (await diff(['.'], '--name-only', '--no-renames', '-z')).split('\0');
  const except = without([...nested, ...new Set(changed.flatMap((path) => artifactsFolderOf(path) ?? []))]);
  // One NUL, or a line in .gitattributes, would otherwise hide a change to text.
  const hidden: string[] = [];
  for (const line of (await diff(['.', ...except], '--numstat', '--no-renames', '-z')).split('\0'))
    if (line.startsWith('-\t-\t') && isText(await read(line.slice(4)))) hidden.push(line.slice(4));
  const forced = hidden.map((path) => `:(literal)${path}`);
  return (await diff(['.', ...except, ...without(hidden)])) + (forced.length > 0 ? await diff(forced, '--text') : '');
}

const notShown = (path: string, why: string): string =>
  `diff --git ${JSON.stringify(`a/${path}`)} ${JSON.stringify(`b/${path}`)}\n${why}\n`;

function readDocument(file: string): Buffer | undefined {
  const stats = entryAt(file);
  return stats?.isFile() && stats.size <= LIMITS.documentBytes ? readFileSync(file) : undefined;
}

const isText = (bytes?: Buffer): boolean =>
  bytes !== undefined && bytes.length <= LIMITS.documentBytes && (!bytes.includes(0) || isUtf8(bytes));

/** Leaves out the hunks that would take the diff over its limit. Every file is still named. */
function withinLimit(diff: string): string {
  let room: number = LIMITS.diffCharacters;
  const fitted = (file: string): string => {
    const hunks = file.indexOf('\n@@ ') + 1;
    if (hunks > 0 && file.length > room)
      return `${file.slice(0, hunks)}Not shown, since the diff would be over ${megabytes(LIMITS.diffCharacters)}. Read it with git diff\n`;
    room -= file.length;
    return file;
  };
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .map(fitted)
    .join('');
}
