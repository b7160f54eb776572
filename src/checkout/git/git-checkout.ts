import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { LIMITS } from '../../input/limits.js';
import { hashAll, hashedChanges, hashFiles } from '../hashed-checkout.js';
import type { Checkout, CheckoutSnapshot } from '../types.js';
import type { GitLayout } from './layout.js';
import { GitRepository } from './repository.js';
import { changedFiles, diffIndex, writeTree } from './trees.js';
import { WorkingFiles } from './working-files.js';

/** Each of these refs keeps one snapshot from garbage collection. */
export const SNAPSHOT_REFS = 'refs/runthrough/snapshots';

interface GitCheckoutOptions {
  /** Paths that are no part of a snapshot. */
  isIgnored(path: string): boolean;
  /** Those of the paths whose content must not go into git's objects, where the agent could read it. */
  secretAmong(paths: string[]): Promise<string[]>;
}

/** Takes snapshots as git trees, through an index of its own. Paths are from its folder. */
export class GitCheckout implements Checkout {
  private scanned?: Promise<WorkingFiles>;
  private present?: Promise<CheckoutSnapshot>;

  constructor(
    readonly layout: GitLayout,
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly options: GitCheckoutOptions,
  ) {}

  scan(): Promise<WorkingFiles> {
    this.scanned ??= GitRepository.open(this.layout, this.folder, this.env).then(WorkingFiles.scan);
    return this.scanned;
  }

  capture(): Promise<CheckoutSnapshot> {
    this.present ??= this.scan().then(async (files) => {
      const { repository } = files;
      const secret = new Set(await this.options.secretAmong(repository.inFolder(files.differing)));
      const isLarge = (path: string): boolean => (entryAt(join(this.folder, path))?.size ?? 0) > LIMITS.artifactBytes;
      const isLeftOut = this.fromTop(
        files,
        (path) => this.options.isIgnored(path) || secret.has(path) || isLarge(path),
      );
      const [tree, leftOut] = await files.withIndex(
        { isLeftOut },
        async (indexed, paths) => [await writeTree(indexed), paths] as const,
      );
      await repository.git(['update-ref', `${SNAPSHOT_REFS}/${tree}`, tree]).catch(async (error) => {
        // Another process may be writing the same ref.
        if (
          !entryAt(join(this.layout.commonDir, SNAPSHOT_REFS, `${tree}.lock`)) &&
          !(await repository.resolve(`${SNAPSHOT_REFS}/${tree}`))
        )
          throw error;
      });
      return { tree, ...(await this.outsideTree(files, leftOut)) };
    });
    return this.present;
  }

  /** A snapshot with no `tree` is compared in its other files alone. */
  async changedSince(snapshot: CheckoutSnapshot): Promise<string[]> {
    const files = await this.scan();
    const { tree } = snapshot;
    const hashed = new Set(snapshot.files.map(({ path }) => path));
    const isLeftOut = this.fromTop(files, (path) => this.options.isIgnored(path) || hashed.has(path));
    const [changes, leftOut] = await files.withIndex(
      { isLeftOut, idsOnly: true },
      async (indexed, paths) => [tree === undefined ? [] : await diffIndex(indexed, tree), paths] as const,
    );
    const now = await this.outsideTree(files, leftOut);
    // A file that was known by its hash alone may have been committed since.
    const known = new Set(now.files.map(({ path }) => path));
    now.files.push(
      ...hashFiles(
        this.folder,
        [...hashed].filter((path) => !known.has(path)),
      ),
    );
    const inTree = files.repository.inFolder(changedFiles(changes)).filter((path) => !hashed.has(path));
    return [...new Set([...hashedChanges(snapshot, now), ...inTree])].filter((path) => !this.options.isIgnored(path));
  }

  async named(names: string[]): Promise<string[]> {
    const files = await this.scan();
    return files.repository.inFolder(files.named(names));
  }

  private fromTop({ repository }: WorkingFiles, test: (path: string) => boolean): (path: string) => boolean {
    return (path) => test(path.slice(repository.prefix.length));
  }

  private outsideTree({ repository, inner }: WorkingFiles, leftOut: string[]): Promise<CheckoutSnapshot> {
    const own = (paths: string[]): string[] =>
      repository.inFolder(paths).filter((path) => !this.options.isIgnored(path));
    return hashAll(this.folder, this.env, own([...leftOut, ...inner.paths]), own(inner.nested));
  }
}
