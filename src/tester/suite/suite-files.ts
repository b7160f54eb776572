import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt, walk } from '../../base/fs/files.js';
import { losslessString } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';

/** The texts of a suite's files, by path. */
export type SuiteFiles = ReadonlyMap<string, string>;

/** The test image's command, in `runners/Dockerfile`, skips the same folders. */
const isSourceFolder = (name: string): boolean => !/^(\.|(node_modules|__pycache__|venv)$)/.test(name);

/** Whether `filesUnder` would give a file at this path from a tests root. */
export const isSuiteFile = (path: string): boolean =>
  !path.endsWith('/') && path.split('/').slice(0, -1).every(isSourceFolder);

/** The files of a tests root, without hidden folders, caches and installed packages. */
export const filesUnder = (folder: string): string[] => [...walk(folder, isSourceFolder)];

/** Reads the text files under the given roots of a folder. */
export function readSuite(folder: string, roots: readonly string[]): SuiteFiles {
  const suite = new Map<string, string>();
  for (const path of roots.flatMap((root) => filesUnder(join(folder, root)).map((inner) => join(root, inner)))) {
    const stats = entryAt(join(folder, path));
    const text =
      stats?.isFile() && stats.size <= LIMITS.documentBytes && losslessString(readFileSync(join(folder, path)));
    if (text) suite.set(path, text);
  }
  return suite;
}

/** The component that owns a file: the one with the longest tests root that contains it. */
export function ownerOf<Root extends { tests: string }>(roots: readonly Root[], path: string): Root | undefined {
  return roots.filter(({ tests }) => path.startsWith(tests)).sort((a, b) => b.tests.length - a.tests.length)[0];
}
