import { appendFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { entryAt, isFolder, makeFolder, readIfPresent } from '../base/files.js';
import { realTarget, STATE_DIR, shownPath, within } from '../base/paths.js';
import type { Worktree } from '../engine/entries.js';
import type { Disk } from './disk.js';

/** A project's folders, none of which may lead out of it. */
export class Project {
  /** Where the work is done: the main checkout, or a run's worktree. */
  readonly root: string;
  /** The main checkout, which holds the ledgers. */
  readonly home: string;
  readonly stateDir: string;
  readonly runsDir: string;

  /** `env` is given to git and to commands. */
  constructor(
    root: string,
    readonly env: NodeJS.ProcessEnv,
    readonly disk: Disk,
    main?: Pick<Project, 'home' | 'stateDir' | 'runsDir'>,
  ) {
    this.root = realpathSync.native(root);
    this.home = main?.home ?? this.root;
    this.stateDir = main?.stateDir ?? this.folder(STATE_DIR);
    this.runsDir = main?.runsDir ?? this.folder(`${STATE_DIR}/runs`);
  }

  /** The same project, with its work done in a worktree. Undefined if that is gone. */
  inWorktree({ path }: Worktree): Project | undefined {
    const root = join(this.home, path);
    return isFolder(root) ? new Project(root, this.env, this.disk, this) : undefined;
  }

  /** Where a folder of the project really is. */
  folder(path: string): string {
    const known = this.disk.memory?.folders.get(path);
    if (known !== undefined) return known;
    const written = join(this.root, path);
    const real = realTarget(written);
    if (real === written) this.disk.memory?.folders.set(path, real);
    if (real === written || within(this.root, real)) return real;
    const message = `${shownPath(written)} leads out of the project through a symbolic link, to ${real}.`;
    throw new RunthroughError('usage', `${message} Replace the link with a folder.`);
  }

  /** The `artifacts_dir` of every workflow that was ever started here. */
  artifactsDirs(): string[] {
    return readIfPresent(join(this.stateDir, 'artifacts-dirs'))?.toString().split('\n').filter(Boolean) ?? [];
  }

  /** Makes the folder of state, which keeps itself out of git. */
  prepare(): void {
    if (entryAt(join(this.stateDir, '.gitignore'))?.size) return;
    makeFolder(this.stateDir);
    writeFileSync(join(this.stateDir, '.gitignore'), '*\n');
  }

  prepareFor(artifactsDir: string): void {
    this.prepare();
    if (this.artifactsDirs().includes(artifactsDir)) return;
    appendFileSync(join(this.stateDir, 'artifacts-dirs'), `\n${artifactsDir}\n`);
  }
}
