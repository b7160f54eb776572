import { execFileSync } from 'node:child_process';
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { entryAt, makeFolder, removeFolder, temporaryFolder, walk } from '../base/files.js';
import { git } from '../base/git.js';
import { realTarget } from '../base/paths.js';
import type { Guard } from '../runtime/guard.js';
import { hashOf, unignoredFiles } from '../runtime/project-files.js';
import { type Result, refused } from '../runtime/result.js';
import type { RunDriver } from '../runtime/run-driver.js';
import { matchesGlobs, matchesWrites } from '../runtime/write-scope.js';
import { artifactPathOf } from '../workflow/privacy.js';

/** The temporary copy that the agent of a phase with `reads` works in. Its changes reach the project through the guard. */
export class Mirror {
  readonly dir = temporaryFolder('copy');
  /** Each file of the copy, as it was last seen. */
  private readonly seen = new Map<string, string | undefined>();
  /** The project's files that were copied, as they were then. */
  private readonly pulled = new Map<string, string | undefined>();

  private constructor(private readonly driver: RunDriver) {}

  static async of(driver: RunDriver): Promise<Mirror> {
    const mirror = new Mirror(driver);
    try {
      const guard = await driver.guard();
      if (guard.phase.reads_at === 'base') await mirror.checkOutBase(guard);
      await mirror.pull();
      return mirror;
    } catch (error) {
      mirror.remove();
      throw error;
    }
  }

  /** Brings in the present state of the artifacts that the role sees, of its `writes`, and of its `reads` unless those are from the base. */
  async pull(): Promise<void> {
    const guard = await this.driver.guard();
    const { workflow, state } = guard.run;
    const { root, env } = this.driver.journal.folder.project;
    const { look } = this.driver.gather(guard.run);
    const files = (await unignoredFiles(root, env)).filter(
      (path) => look.nameAt(path) === undefined && (!guard.phase.reads_at || matchesWrites(guard.phase, path)),
    );
    const artifacts = look.paths().map((name) => artifactPathOf(workflow, state.id, name));
    const gone = new Set(this.pulled.keys());
    for (const path of [...files, ...artifacts]) {
      // A link is copied as the file that it leads to, if the agent may read that.
      const ruling = guard.ruleOnRead(path);
      if ('refused' in ruling || !entryAt(ruling.file)?.isFile()) continue;
      gone.delete(path);
      const hash = hashOf(ruling.file);
      if (this.pulled.get(path) === hash) continue;
      // An agent's editor refuses a file that was touched since it last wrote it.
      if (hashOf(join(this.dir, path)) !== hash) copyFileSync(ruling.file, this.cleared(path));
      this.pulled.set(path, hash);
      this.seen.set(path, hashOf(join(this.dir, path)));
    }
    for (const path of gone) {
      this.cleared(path);
      for (const known of [this.pulled, this.seen]) known.delete(path);
    }
  }

  /** Takes the agent's changes to the project. Returns the reasons for those that the guard refused. */
  async push(): Promise<string[]> {
    const changed = [...new Set([...this.seen.keys(), ...walk(this.dir)])].filter(
      (path) => hashOf(join(this.dir, path)) !== this.seen.get(path),
    );
    const guard = changed.length > 0 && (await this.driver.guard());
    return guard ? changed.flatMap((path) => this.pushFile(guard, path).reasons) : [];
  }

  remove(): void {
    removeFolder(this.dir);
  }

  private pushFile(guard: Guard, path: string): Result {
    const file = join(this.dir, path);
    const stats = entryAt(file);
    this.seen.set(path, hashOf(file));
    if (stats?.isFile()) return guard.write(path, readFileSync(file), (stats.mode & 0o100) !== 0);
    return stats && !stats.isDirectory()
      ? refused(`Cannot write ${path}: it is not a regular file.`)
      : guard.write(path, 'remove');
  }

  /** The place of a file in the copy, with nothing at it, and no link of the agent's on the way. */
  private cleared(path: string): string {
    const file = join(this.dir, path);
    for (let folder = dirname(file); folder !== this.dir; folder = dirname(folder)) {
      if (realTarget(dirname(folder)) === dirname(folder) && entryAt(folder)?.isDirectory() === false) rmSync(folder);
    }
    rmSync(file, { force: true, recursive: true });
    makeFolder(dirname(file));
    return file;
  }

  private async checkOutBase(guard: Guard): Promise<void> {
    const { phase, run } = guard;
    const { root, env } = this.driver.journal.folder.project;
    const { base } = run.state;
    if (base === undefined) {
      const remedy = 'Commit the project, and start the run again.';
      throw new RunthroughError(
        'usage',
        `The phase ${phase.id} reads at the base, and this run began at no commit. ${remedy}`,
      );
    }
    const files = (await git(root, ['ls-tree', '-r', '-z', base], env)).split('\0').flatMap((line) => {
      const [, mode, blob, path = ''] = /^100(\d+) blob (\w+)\t(.*)$/s.exec(line) ?? [];
      const isWanted = blob && matchesGlobs(phase.reads ?? [], path) && !matchesWrites(phase, path);
      return isWanted ? [{ mode: Number.parseInt(mode ?? '', 8), blob, path }] : [];
    });
    const input = files.map(({ blob }) => `${blob}\n`).join('');
    const all = execFileSync('git', ['cat-file', '--batch=%(objectsize)'], {
      cwd: root,
      env,
      input,
      maxBuffer: 2 ** 31,
    });
    let at = 0;
    for (const { mode, path } of files) {
      const start = all.indexOf('\n', at) + 1;
      const end = start + Number(all.toString('latin1', at, start));
      const file = this.cleared(path);
      writeFileSync(file, all.subarray(start, end), { mode });
      this.seen.set(path, hashOf(file));
      at = end + 1;
    }
  }
}
