// How the working files differ from the person's index, which is read and never written.
import { accessSync, constants, copyFileSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { addNested } from '../file-hashes.js';
import type { GitRepository } from './repository.js';
import { writeTree } from './trees.js';

/** A path from the top. `bytes` is its name as git gave it, which need not be UTF-8. */
interface Differing {
  path: string;
  bytes: Buffer;
  isDeleted: boolean;
  isTracked: boolean;
}

/** What is known of one version of an index. */
interface IndexFacts {
  stamp: string;
  /** The output of `ls-files -v --stage`, with a NUL before each entry. */
  listing: string;
  /** The paths that each pattern has found in it. */
  found: Map<string, readonly string[]>;
  tree?: string;
}

const indexes = new Map<string, IndexFacts>();
const MOST_INDEXES = 16;
const UNMERGED = /\0. \d+ \w+ [123]\t([^\0]*)/g;

const nulTerminated = (paths: (string | Buffer)[]): Buffer =>
  Buffer.concat(paths.flatMap((path) => [Buffer.from(path), Buffer.of(0)]));

/** The files in the repository's folder, as one scan found them. Paths are from the top. */
export class WorkingFiles {
  private constructor(
    readonly repository: GitRepository,
    private readonly index: IndexFacts,
    private readonly changes: Differing[],
    /** Submodules and nested repositories, and the files in those. */
    readonly inner: { nested: string[]; paths: string[] },
    /** What git ignores. A folder ends in a slash, and its files are not listed. */
    readonly ignored: string[],
  ) {}

  static async scan(repository: GitRepository): Promise<WorkingFiles> {
    const { root, prefix, env } = repository;
    const args = [
      'status',
      '--porcelain',
      '-z',
      '-uall',
      '--ignored=matching',
      '--no-renames',
      '--ignore-submodules=all',
    ];
    const status = (indexed: GitRepository): Promise<Buffer> =>
      indexed.bytes(['--literal-pathspecs', ...args, '--', prefix || '.']);
    const [index, plain] = await Promise.all([indexFacts(repository), status(repository)]);
    const output = unwatched(repository, index).length > 0 ? await withIndexCopy(repository, index, status) : plain;

    const changes: Differing[] = [];
    const ignored: string[] = [];
    const nested = tracked(index, '160000', `${escapeRegExp(prefix)}[^\\0]*`);
    for (const line of output.toString('latin1').split('\0')) {
      const bytes = Buffer.from(line.slice(3), 'latin1');
      const path = bytes.toString();
      if (line[1] === '!') ignored.push(path);
      else if (path.endsWith('/')) nested.push(path.slice(0, -1));
      else if (line && line[1] !== ' ')
        changes.push({ path, bytes, isDeleted: /^[^U]D/.test(line), isTracked: line[0] !== '?' });
    }
    const inner = { nested: nested.filter((path) => entryAt(join(root, path))?.isDirectory()), paths: [] };
    for (const path of [...inner.nested])
      if (entryAt(join(root, path, '.git'))) await addNested(root, path, env, inner);
    return new WorkingFiles(repository, index, changes, inner, ignored);
  }

  /** The files that are new, changed or deleted, outside nested repositories. */
  get differing(): string[] {
    return this.changes.map(({ path }) => path);
  }

  /** The paths whose conflicts have not been resolved. */
  get unmerged(): string[] {
    return [...new Set(matches(this.index, UNMERGED))];
  }

  /** The submodules that are checked out. */
  get submodules(): string[] {
    return tracked(this.index, '160000', '[^\\0]*').filter((path) => this.inner.nested.includes(path));
  }

  /** Every path in the person's index. */
  tracked(): string[] {
    return matches(this.index, /\t([^\0]*)/g);
  }

  /** The files that git does not ignore, and that have one of these names. Some may have been deleted. */
  named(names: string[]): string[] {
    const others = [...this.differing, ...this.inner.paths].filter((path) => names.includes(basename(path)));
    const pattern = `(?:[^\\0]*/)?(?:${names.map(escapeRegExp).join('|')})`;
    return [...new Set([...tracked(this.index, '1[02]\\d+', pattern), ...others])].sort();
  }

  /** Each `.gitignore` that ignores itself, beside files that git does not ignore. */
  hiddenIgnoreFiles(): string[] {
    const hasFiles = (folder: string): boolean =>
      this.differing.some((path) => dirname(path) === folder) ||
      tracked(this.index, '\\d+', `${folder === '.' ? '' : escapeRegExp(`${folder}/`)}[^\\0/]*`).length > 0;
    return this.ignored.filter((path) => basename(path) === '.gitignore' && hasFiles(dirname(path)));
  }

  /** The tree of the person's index, without its unmerged paths. */
  async indexTree(): Promise<string> {
    this.index.tree ??= await withIndexCopy(this.repository, this.index, async (indexed) => {
      await remove(indexed, this.unmerged);
      return writeTree(indexed);
    });
    return this.index.tree;
  }

  /**
   * Gives `work` an index that holds the working files. Those that `isLeftOut`, or that git could not read, are not in it,
   * and are passed as its second argument. With `idsOnly`, no content is stored.
   */
  withIndex<T>(
    options: { repository?: GitRepository; isLeftOut?(path: string): boolean; idsOnly?: boolean },
    work: (indexed: GitRepository, leftOut: string[]) => Promise<T>,
  ): Promise<T> {
    const { repository = this.repository, isLeftOut, idsOnly } = options;
    const top = Buffer.from(`${repository.root}/`);
    const present = this.changes.filter(({ isDeleted }) => !isDeleted);
    const leftOut = new Set(
      present.filter(({ path, bytes }) => isLeftOut?.(path) || !isStorable(Buffer.concat([top, bytes]))),
    );
    const removed = this.changes.filter((one) => one.isDeleted || (one.isTracked && leftOut.has(one)));
    const added = present.filter((one) => !leftOut.has(one));
    return withIndexCopy(repository, this.index, async (indexed) => {
      await remove(
        indexed,
        removed.map(({ bytes }) => bytes),
      );
      await addToIndex(
        indexed,
        added.map(({ bytes }) => bytes),
        idsOnly,
      );
      return work(
        indexed,
        [...leftOut].map(({ path }) => path),
      );
    });
  }
}

/** Adds working files to an index. With `idsOnly`, their content is not stored. */
export async function addToIndex(indexed: GitRepository, paths: (string | Buffer)[], idsOnly = false): Promise<void> {
  await update(indexed, ['--add', '--remove', '--replace', ...(idsOnly ? ['--info-only'] : [])], paths);
}

/** Removes paths from an index. */
export const remove = (indexed: GitRepository, paths: (string | Buffer)[]): Promise<void> =>
  update(indexed, ['--force-remove'], paths);

async function update(indexed: GitRepository, how: string[], paths: (string | Buffer)[]): Promise<void> {
  if (paths.length > 0) await indexed.git(['update-index', ...how, '-z', '--stdin'], { input: nulTerminated(paths) });
}

/** Whether git can read a path as a file or a link. */
export function isStorable(file: string | Buffer): boolean {
  const stats = entryAt(file);
  if (!stats?.isFile()) return stats?.isSymbolicLink() ?? false;
  try {
    accessSync(file, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

async function indexFacts(repository: GitRepository): Promise<IndexFacts> {
  const file = join(repository.layout.gitDir, 'index');
  const stats = entryAt(file);
  const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
  const known = indexes.get(file);
  if (known?.stamp === stamp) return known;
  const facts = { stamp, listing: `\0${await repository.git(['ls-files', '-z', '-v', '--stage'])}`, found: new Map() };
  if (indexes.size >= MOST_INDEXES) indexes.clear();
  indexes.set(file, facts);
  return facts;
}

function matches({ listing, found }: IndexFacts, pattern: RegExp): string[] {
  const paths = found.get(pattern.source) ?? [...listing.matchAll(pattern)].map(([, path = '']) => path);
  found.set(pattern.source, paths);
  return [...paths];
}

/** The index's paths whose mode and path match two patterns. */
const tracked = (index: IndexFacts, mode: string, path: string): string[] =>
  matches(index, new RegExp(`\\0. ${mode} \\w+ \\d\\t(${path})(?=\\0)`, 'g'));

/** The files at which git has been told not to look. One that a sparse checkout lacks is not among them. */
function unwatched({ root }: GitRepository, index: IndexFacts): string[] {
  return [
    ...matches(index, /\0h [^\t]*\t([^\0]*)/g),
    ...matches(index, /\0[Ss] [^\t]*\t([^\0]*)/g).filter((path) => entryAt(join(root, path))),
  ];
}

function withIndexCopy<T>(
  repository: GitRepository,
  index: IndexFacts,
  work: (indexed: GitRepository) => Promise<T>,
): Promise<T> {
  return repository.withTemporaryIndex(async (indexed, copy) => {
    const original = join(repository.layout.gitDir, 'index');
    const stats = entryAt(original);
    if (stats) {
      copyFileSync(original, copy);
      // Git reads again each file that is as new as the index.
      utimesSync(copy, stats.atime, Math.floor(stats.mtimeMs) / 1000);
    }
    const paths = unwatched(repository, index);
    for (const flag of ['--no-assume-unchanged', '--no-skip-worktree']) await update(indexed, [flag], paths);
    return work(indexed);
  });
}
