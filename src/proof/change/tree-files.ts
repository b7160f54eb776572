import { readBlobs } from '../../checkout/git/commit-files.js';
import type { GitRepository } from '../../checkout/git/repository.js';
import { listTree, type TreeEntry } from '../../checkout/git/trees.js';
import { losslessString } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { SourceFile } from '../syntax/source.js';

/** Reads files out of git trees, each one once. */
export class TreeReader {
  private readonly trees = new Map<string, Promise<TreeFiles>>();
  private readonly texts = new Map<string, string | undefined>();
  private readonly sources = new Map<string, SourceFile | undefined>();

  constructor(readonly repository: GitRepository) {}

  open(tree: string): Promise<TreeFiles> {
    const files =
      this.trees.get(tree) ?? listTree(this.repository, tree).then((entries) => new TreeFiles(tree, entries, this));
    this.trees.set(tree, files);
    return files;
  }

  /** The text of each blob. It is undefined for one that is not text, or is too large. */
  async read(ids: string[]): Promise<(string | undefined)[]> {
    const unknown = [...new Set(ids)].filter((id) => !this.texts.has(id));
    if (unknown.length > 0) {
      const input = `${unknown.join('\n')}\n`;
      const sizes = (await this.repository.git(['cat-file', '--batch-check=%(objectsize)'], { input })).split('\n');
      const small = unknown.filter((_, at) => Number(sizes[at]) <= LIMITS.documentBytes);
      for (const id of unknown) this.texts.set(id, undefined);
      for (const [at, bytes] of (await readBlobs(this.repository, small)).entries())
        this.texts.set(small[at] ?? '', losslessString(bytes));
    }
    return ids.map((id) => this.texts.get(id));
  }

  parse(path: string, id: string, text: string): SourceFile | undefined {
    const key = `${id} ${path}`;
    if (!this.sources.has(key)) this.sources.set(key, SourceFile.parse(path, text));
    return this.sources.get(key);
  }
}

/** The files of one tree, by their paths from the top of the repository. */
export class TreeFiles {
  constructor(
    readonly tree: string,
    readonly entries: Map<string, TreeEntry>,
    private readonly reader: TreeReader,
  ) {}

  has(path: string): boolean {
    return this.entries.has(path);
  }

  matching(pattern: RegExp): string[] {
    return [...this.entries.keys()].filter((path) => pattern.test(path));
  }

  /** The text of each of these paths that is a text file. */
  async texts(paths: string[]): Promise<Map<string, string>> {
    const files = paths.filter((path) => this.entries.get(path)?.mode.startsWith('100'));
    const texts = await this.reader.read(files.map((path) => this.entries.get(path)?.id ?? ''));
    return new Map(files.flatMap((path, at) => (texts[at] === undefined ? [] : [[path, texts[at]]])));
  }

  async text(path: string): Promise<string | undefined> {
    return (await this.texts([path])).get(path);
  }

  async source(path: string): Promise<SourceFile | undefined> {
    const text = await this.text(path);
    return text === undefined ? undefined : this.reader.parse(path, this.entries.get(path)?.id ?? '', text);
  }
}
