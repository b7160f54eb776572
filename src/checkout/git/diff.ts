import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import type { GitRepository } from './repository.js';
import { SUBMODULE } from './trees.js';
import { addToIndex, type WorkingFiles } from './working-files.js';

const SETTINGS = ['-c', 'core.quotePath=false', '-c', `core.bigFileThreshold=${LIMITS.documentBytes}`];
const PLAIN = ['--no-color', '--no-ext-diff', '--no-textconv', '--relative', '--src-prefix=a/', '--dst-prefix=b/'];

/** The project against a commit, new files included. It adds no object; git only refreshes the time of one it has. */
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
      return withinLimit(
        [await patchOf(indexed, base, nested, artifactsFolderOf), ...nested.map(nestedRepository)].join(''),
      );
    }),
  );
}

async function patchOf(
  indexed: GitRepository,
  base: string,
  nested: string[],
  artifactsFolderOf: (path: string) => string | undefined,
): Promise<string> {
  const folder = join(indexed.root, indexed.prefix);
  const diff = (paths: string[], ...how: string[]): Promise<string> =>
    indexed.git(['-C', folder, ...SETTINGS, 'diff', '--cached', ...PLAIN, ...how, base, '--', ...paths]);
  const without = (paths: string[]): string[] => paths.map((path) => `:(exclude,literal)${path}`);
  // Artifacts are left out: those of other runs too, which no agent of this one can write.
  const changed = (await diff(['.'], '--name-only', '--no-renames', '-z')).split('\0');
  const except = without([...nested, ...new Set(changed.flatMap((path) => artifactsFolderOf(path) ?? []))]);
  // One NUL, or a line in .gitattributes, would otherwise hide a change to text.
  const hidden = (await diff(['.', ...except], '--numstat', '--no-renames', '-z'))
    .split('\0')
    .flatMap((line) => (line.startsWith('-\t-\t') && isText(join(folder, line.slice(4))) ? line.slice(4) : []));
  const forced = hidden.map((path) => `:(literal)${path}`);
  return (await diff(['.', ...except, ...without(hidden)])) + (forced.length > 0 ? await diff(forced, '--text') : '');
}

const nestedRepository = (path: string): string =>
  `diff --git ${quoted(`a/${path}`)} ${quoted(`b/${path}`)}\nA git repository of its own, whose files are not shown\n`;

const quoted = (path: string): string => JSON.stringify(path);

function isText(file: string): boolean {
  const stats = entryAt(file);
  if (!stats?.isFile() || stats.size > LIMITS.documentBytes) return false;
  const bytes = readFileSync(file);
  return !bytes.includes(0) || isUtf8(bytes);
}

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
