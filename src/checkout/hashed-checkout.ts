import { basename, join } from 'node:path';
import { commitAt, hashOf, unignored } from './file-hashes.js';
import type { Checkout, CheckoutSnapshot, HashedFile } from './types.js';

/** Hashes each file that `isCovered`. It serves a project with no git, and snapshots that release 0.1.0 stored. */
export class HashedCheckout implements Checkout {
  private listing?: ReturnType<typeof unignored>;
  private present?: Promise<CheckoutSnapshot>;

  constructor(
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
    private readonly isCovered: (path: string) => boolean,
  ) {}

  capture(): Promise<CheckoutSnapshot> {
    this.present ??= this.list().then(({ paths, nested }) =>
      hashAll(this.folder, this.env, paths.filter(this.isCovered), nested),
    );
    return this.present;
  }

  async changedSince(snapshot: CheckoutSnapshot): Promise<string[]> {
    return hashedChanges(snapshot, await this.capture());
  }

  async named(names: string[]): Promise<string[]> {
    return (await this.list()).paths.filter((path) => names.includes(basename(path)));
  }

  private list(): ReturnType<typeof unignored> {
    this.listing ??= unignored(this.folder, this.env);
    return this.listing;
  }
}

/** The hashes of those of the paths that exist. */
export function hashFiles(folder: string, paths: string[]): HashedFile[] {
  return paths.flatMap((path) => {
    const hash = hashOf(join(folder, path));
    return hash === undefined ? [] : { path, hash };
  });
}

/** A snapshot of these files and nested repositories, by hashes alone. */
export async function hashAll(
  folder: string,
  env: NodeJS.ProcessEnv,
  paths: string[],
  nested: string[],
): Promise<CheckoutSnapshot> {
  const repositories: HashedFile[] = [];
  for (const path of nested) {
    const hash = await commitAt(join(folder, path), env);
    if (hash !== undefined) repositories.push({ path, hash });
  }
  return { files: hashFiles(folder, paths), repositories: repositories.length > 0 ? repositories : undefined };
}

/** The paths whose hashes differ between two snapshots. Their trees are not compared. */
export function hashedChanges(before: CheckoutSnapshot, now: CheckoutSnapshot): string[] {
  const absent = checkedOutOnce(before, now);
  return [...differing(before.repositories, now.repositories), ...differing(before.files, now.files)].filter(
    (path) => !absent.some((folder) => `${path}/`.startsWith(folder)),
  );
}

function differing(before: HashedFile[] = [], now: HashedFile[] = []): string[] {
  const [was, is] = [before, now].map((files) => new Map(files.map(({ path, hash }) => [path, hash])));
  return [...new Set([...before, ...now].map(({ path }) => path))].filter((path) => was?.get(path) !== is?.get(path));
}

/** The folders of submodules that are at one commit in both snapshots, and whose files one of them lacks. */
function checkedOutOnce(before: CheckoutSnapshot, now: CheckoutSnapshot): string[] {
  return cleanSubmodules(before)
    .filter(({ path, hash }) => now.repositories?.some((one) => one.path === path && one.hash === hash))
    .map(({ path }) => `${path}/`)
    .filter((folder) => [before, now].some(({ files }) => !files.some(({ path }) => path.startsWith(folder))));
}

/** The submodules that have no changes, so that their commit identifies all of their files. */
export function cleanSubmodules({ repositories = [] }: CheckoutSnapshot): HashedFile[] {
  return repositories.filter(({ hash }) => !hash.endsWith('+'));
}
