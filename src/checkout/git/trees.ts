// Reads, compares and edits git trees.
import { dirname, join } from 'node:path';
import { hashFiles } from '../hashed-checkout.js';
import type { GitRepository } from './repository.js';

/** The mode of a submodule's entry in a tree. */
export const SUBMODULE = '160000';

/** A file's mode and object id in a tree. */
export interface TreeEntry {
  mode: string;
  id: string;
}

/** An entry is absent where that side has no such file. */
export interface TreeChange {
  path: string;
  before?: TreeEntry;
  after?: TreeEntry;
}

/** Sets a path to an entry, or removes it. */
export type TreeEdit = Pick<TreeChange, 'path' | 'after'>;

const entryOf = (mode = '', id = ''): TreeEntry | undefined => (Number(mode) === 0 ? undefined : { mode, id });

function changesIn(raw: string): TreeChange[] {
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g)].map(([, from, to, was, is, path = '']) => ({
    path,
    before: entryOf(from, was),
    after: entryOf(to, is),
  }));
}

const RAW = ['--raw', '-z', '--no-renames', '--no-abbrev', '--ignore-submodules=none'];

/** The entries that differ between two trees, at any depth. */
export async function diffTrees(repository: GitRepository, before: string, after: string): Promise<TreeChange[]> {
  return before === after ? [] : changesIn(await repository.git(['diff-tree', '-r', ...RAW, before, after]));
}

/** From a tree to the repository's index. */
export async function diffIndex(repository: GitRepository, tree: string): Promise<TreeChange[]> {
  return changesIn(await repository.git(['diff-index', '--cached', ...RAW, tree]));
}

/** The paths that changed. A submodule's commit is left out, since a snapshot keeps that beside its tree. */
export function changedFiles(changes: TreeChange[]): string[] {
  return changes
    .filter(({ before, after }) => [before, after].some((entry) => entry && entry.mode !== SUBMODULE))
    .map(({ path }) => path);
}

/** Every entry of a tree, at any depth, by path. */
export async function listTree(repository: GitRepository, tree: string): Promise<Map<string, TreeEntry>> {
  const listed = await repository.git(['ls-tree', '-r', '-z', tree]);
  const entries = new Map<string, TreeEntry>();
  for (const [, mode = '', id = '', path = ''] of listed.matchAll(/(\d+) \w+ (\w+)\t([^\0]*)\0/g))
    entries.set(path, { mode, id });
  return entries;
}

/** Writes the repository's index as a tree, and returns its id. */
export async function writeTree(repository: GitRepository): Promise<string> {
  return (await repository.git(['write-tree', '--missing-ok'])).trim();
}

/** Stores a text as an object, and returns its id. */
export async function writeBlob(repository: GitRepository, input: string): Promise<string> {
  return (await repository.git(['hash-object', '-w', '--stdin'], { input })).trim();
}

/** The input of `update-index --index-info` for these edits. `anyId` is an object's id, for its length. */
export function indexInfo(edits: TreeEdit[], anyId: string): string {
  // Removals come first, because a file may take the place of a folder.
  return [...edits.filter(({ after }) => !after), ...edits.filter(({ after }) => after)]
    .map(({ path, after }) => `${after?.mode ?? 0} ${after?.id ?? '0'.repeat(anyId.length)}\t${path}\0`)
    .join('');
}

/** Writes the tree that results from these edits, and returns its id. */
export async function editTree(repository: GitRepository, tree: string, edits: TreeEdit[]): Promise<string> {
  if (edits.length === 0) return tree;
  const input = indexInfo(edits, tree);
  return repository.withTemporaryIndex(async (indexed) => {
    await indexed.git(['read-tree', tree]);
    await indexed.git(['update-index', '-z', '--index-info'], { input });
    return writeTree(indexed);
  });
}

/** The hash that each of these files would have if it were checked out of a tree. Paths are from the repository's folder. */
export async function hashesInTree(
  repository: GitRepository,
  tree: string,
  paths: string[],
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const held = await listTree(repository, tree);
  const wanted = paths.filter((path) => held.has(repository.prefix + path));
  return repository.withTemporaryIndex(async (indexed, index) => {
    const files = join(dirname(index), 'files');
    const input = wanted.map((path) => `${repository.prefix}${path}\0`).join('');
    await indexed.git(['read-tree', tree]);
    await indexed.git(['checkout-index', `--prefix=${files}/`, '-z', '--stdin'], { input });
    return new Map(hashFiles(join(files, repository.prefix), wanted).map(({ path, hash }) => [path, hash]));
  });
}

/** Makes a folder hold a tree and nothing else. `index` is the folder's own, so only the files that differ are written. */
export async function materialize(
  repository: GitRepository,
  tree: string,
  folder: string,
  index: string,
): Promise<void> {
  const there = repository.withEnv({ GIT_DIR: repository.layout.gitDir, GIT_WORK_TREE: folder, GIT_INDEX_FILE: index });
  await there.git(['-C', folder, 'clean', '-ffdxq']);
  await there.git(['-C', folder, 'read-tree', '-u', '--reset', tree]);
}
