import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, removeFolder, temporaryFolder, walk } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget } from '../../base/fs/paths.js';
import { hashOf, unignoredFiles } from '../../checkout/file-hashes.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import { matchesGlobs, matchesWrites } from '../../checkout/write-scope.js';
import type { Guard } from '../../runtime/guard/guard.js';
import { type Result, refused } from '../../runtime/result.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { artifactPathOf } from '../../workflow/privacy.js';

/** The temporary copy that the agent of a phase with `reads` works in. Its changes reach the project through the guard. */
export class IsolatedCopy {
  readonly dir = temporaryFolder('copy');
  /** The hash of each file in the copy when it was last seen. */
  private readonly seen = new Map<string, string | undefined>();
  /** The hash of each project file when it was copied. */
  private readonly pulled = new Map<string, string | undefined>();

  private constructor(private readonly handle: RunHandle) {}

  static async of(handle: RunHandle): Promise<IsolatedCopy> {
    const isolated = new IsolatedCopy(handle);
    try {
      const guard = await handle.guard();
      if (guard.phase.reads_at === 'base') await isolated.checkOutBase(guard);
      await isolated.pull();
      return isolated;
    } catch (error) {
      isolated.remove();
      throw error;
    }
  }

  /** Updates the copy's artifacts, its `writes`, and its `reads` unless those come from the base commit. */
  async pull(): Promise<void> {
    const guard = await this.handle.guard();
    const { workflow, state } = guard.run;
    const { root, env } = this.handle.project;
    const { reader } = this.handle.facts(guard.run);
    const files = (await unignoredFiles(root, env)).filter(
      (path) => reader.nameAt(path) === undefined && (!guard.phase.reads_at || matchesWrites(guard.phase, path)),
    );
    const artifacts = reader.paths().map((name) => artifactPathOf(workflow, state.id, name));
    const gone = new Set(this.pulled.keys());
    for (const path of [...files, ...artifacts]) {
      // A link is copied as the file that it leads to, if the agent may read that.
      const verdict = await guard.checkRead(path);
      if ('refused' in verdict || !entryAt(verdict.file)?.isFile()) continue;
      gone.delete(path);
      const hash = hashOf(verdict.file);
      if (this.pulled.get(path) === hash) continue;
      // An agent's editor refuses a file that was touched since it last wrote it.
      if (this.hashInCopy(path) !== hash) copyFileSync(verdict.file, this.clearPath(path));
      this.pulled.set(path, hash);
      this.seen.set(path, hashOf(join(this.dir, path)));
    }
    for (const path of gone) {
      this.clearPath(path);
      for (const known of [this.pulled, this.seen]) known.delete(path);
    }
  }

  /** Applies the agent's changes to the project. Returns the reasons for those that the guard refused. */
  async push(): Promise<string[]> {
    // Package folders are skipped, because the shell sees the project's own installed packages there.
    const files = walk(this.dir, (name) => !PACKAGE_FOLDERS.includes(name));
    const changed = [...new Set([...this.seen.keys(), ...files])].filter(
      (path) => this.hashInCopy(path) !== this.seen.get(path),
    );
    if (changed.length === 0) return [];
    const guard = await this.handle.guard();
    // Ignored build output stays in the copy.
    const ignored = await guard.unnamedIgnored(changed);
    const reasons: string[] = [];
    for (const path of changed) {
      this.seen.set(path, this.hashInCopy(path));
      if (!ignored.has(path)) reasons.push(...(await this.pushFile(guard, path)).reasons);
    }
    return reasons;
  }

  remove(): void {
    removeFolder(this.dir);
  }

  /** The agent's shell can replace a folder with a link to anywhere, and a file behind such a link is not in the copy. */
  private hashInCopy(path: string): string | undefined {
    const file = join(this.dir, path);
    return entryAt(file) && realTarget(dirname(file)) === dirname(file) ? hashOf(file) : undefined;
  }

  private async pushFile(guard: Guard, path: string): Promise<Result> {
    const file = join(this.dir, path);
    const stats = this.hashInCopy(path) === undefined ? undefined : entryAt(file);
    if (stats?.isFile()) return guard.write(path, readFileSync(file), (stats.mode & 0o100) !== 0);
    return stats
      ? refused('not_allowed', `Cannot write ${path}: it is not a regular file.`)
      : guard.write(path, 'remove');
  }

  /** Removes whatever is at a path in the copy, and any link on the way to it. Returns the absolute path. */
  private clearPath(path: string): string {
    const file = join(this.dir, path);
    for (let folder = dirname(file); folder !== this.dir; folder = dirname(folder)) {
      if (realTarget(dirname(folder)) === dirname(folder) && entryAt(folder)?.isDirectory() === false) rmSync(folder);
    }
    rmSync(file, { force: true, recursive: true });
    makeFolder(dirname(file));
    return file;
  }

  private async checkOutBase(guard: Guard): Promise<void> {
    const { phase, project, run } = guard;
    const { base } = run.state;
    if (base === undefined) {
      const problem = `The phase ${phase.id} reads at the base commit, but this run began without one.`;
      throw new RunthroughError('usage', `${problem} Commit the project, and start the run again.`);
    }
    const isWanted = (path: string): boolean => matchesGlobs(phase.reads ?? [], path) && !matchesWrites(phase, path);
    for (const { path, isLink, mode, bytes } of await filesAtCommit(project, base, isWanted)) {
      if (isLink || (await guard.access.whyHidden(join(project.root, path)))) continue;
      const file = this.clearPath(path);
      writeFileSync(file, bytes, { mode });
      this.seen.set(path, hashOf(file));
    }
  }
}
