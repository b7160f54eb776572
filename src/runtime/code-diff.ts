import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt, removeFolder, temporaryFolder } from '../base/files.js';
import { git } from '../base/git.js';
import { LIMITS, megabytes } from '../input/limits.js';
import type { Project } from './project.js';

const SETTINGS = ['-c', 'core.quotePath=false', '-c', `core.bigFileThreshold=${LIMITS.documentBytes}`];
const PLAIN = ['--no-color', '--no-ext-diff', '--no-textconv', '--relative', '--src-prefix=a/', '--dst-prefix=b/'];

/** The project against a commit. It goes through an index of its own, so that new files show and the person's staging is left alone. */
export async function diffSince(
  { root, env }: Project,
  base: string,
  artifactsFolderOf: (path: string) => string | undefined,
): Promise<string> {
  const scratch = temporaryFolder('index');
  const run = (...args: string[]): Promise<string> =>
    git(root, [...SETTINGS, ...args], { ...env, GIT_INDEX_FILE: join(scratch, 'index') });
  const diff = (paths: string[], ...how: string[]): Promise<string> =>
    run('diff', ...PLAIN, ...how, base, '--', ...paths);
  const without = (paths: string[]): string[] => paths.map((path) => `:(exclude,literal)${path}`);
  try {
    await run('read-tree', base);
    const others = (await run('ls-files', '--others', '--exclude-standard', '-z')).split('\0');
    const nested = others.filter((path) => path.endsWith('/')).map((path) => path.slice(0, -1));
    await run('add', '--intent-to-add', '--', '.', ...without(nested));
    // Artifacts are left out: those of other runs too, which no agent of this one can write.
    const changed = (await diff(['.'], '--name-only', '--no-renames', '-z')).split('\0');
    const except = without([...new Set(changed.flatMap((path) => artifactsFolderOf(path) ?? []))]);
    // One NUL, or a line in .gitattributes, would otherwise hide a change to text.
    const hidden = (await diff(['.', ...except], '--numstat', '--no-renames', '-z'))
      .split('\0')
      .flatMap((line) => (line.startsWith('-\t-\t') && isText(join(root, line.slice(4))) ? line.slice(4) : []));
    const forced = hidden.map((path) => `:(literal)${path}`);
    const parts = [
      await diff(['.', ...except, ...without(hidden)]),
      forced.length > 0 ? await diff(forced, '--text') : '',
      ...nested.map(
        (path) =>
          `diff --git ${quoted(`a/${path}`)} ${quoted(`b/${path}`)}\nA git repository of its own, whose files are not shown\n`,
      ),
    ];
    return withinLimit(parts.join(''));
  } finally {
    removeFolder(scratch);
  }
}

const quoted = (path: string): string => JSON.stringify(path);

function isText(file: string): boolean {
  const stats = entryAt(file);
  if (!stats?.isFile() || stats.size > LIMITS.documentBytes) return false;
  const bytes = readFileSync(file);
  return !bytes.includes(0) || isUtf8(bytes);
}

/** Every file is still named. */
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
