import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt, walk } from '../../base/fs/files.js';
import { decode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';

/** The texts of a suite's files, by path. */
export type SuiteFiles = ReadonlyMap<string, string>;

/** The test image's command, in `runners/Dockerfile`, leaves out the same. */
const isOwnFolder = (name: string): boolean => !/^(\.|(node_modules|__pycache__|venv)$)/.test(name);

export const filesUnder = (folder: string): string[] => [...walk(folder, isOwnFolder)];

/** The text files under some roots of a folder. */
export function suiteIn(folder: string, roots: readonly string[]): SuiteFiles {
  const suite = new Map<string, string>();
  for (const path of roots.flatMap((root) => filesUnder(join(folder, root)).map((inner) => join(root, inner)))) {
    const stats = entryAt(join(folder, path));
    const text =
      stats?.isFile() && stats.size <= LIMITS.documentBytes && decode(readFileSync(join(folder, path)))?.text;
    if (text) suite.set(path, text);
  }
  return suite;
}

/** The longest tests root that matches owns a file. */
export function ownerOf<Root extends { tests: string }>(roots: readonly Root[], path: string): Root | undefined {
  return roots.filter(({ tests }) => path.startsWith(tests)).sort((a, b) => b.tests.length - a.tests.length)[0];
}
